"""Values as people read them."""


def plain(text: object) -> str:
    """Names come from users' files, so whatever a terminal would act on is spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def cell_text(value: object) -> str:
    """None is an empty cell."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else plain(value)


def kind_text(kind: str, subgraph: int) -> str:
    """Operators are numbered within their subgraph."""
    return f"{kind} in subgraph {subgraph}" if subgraph else kind
