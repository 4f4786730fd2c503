import pytest

from arenite_host.errors import AreniteError
from arenite_host.inputs.files import load_labels
from support.commands import saved
from support.loading import loaded, taking


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25,1200\n3,4.75,0\n",
        "\ufeffx,y,z\r\n0.5,-1.25,1200\r\n3,4.75,0",
        "0.5,-1.25,1200\r3,4.75,0\r",
        "sep=;\r\nx;y;z\r\n0,5;-1,25;1200\r\n3;4,75;0\r\n",
        '"0,5","-1,25","1200"\n"3","4,75","0"\n',
        "0.5\t\N{MINUS SIGN}1.25\t1.2E+03\n3\t4.75\t0\n",
        "# x y z\n 5.0e-01  -1.25 1200\n3 4.75 0\n",
        "Readings,,,,\n,,,,\n,x,y,z,\n,0.5, -1.25 ,1200,\n,,,,\n,3,4.75,0,\n,,,,\n",
        "0.5\n-1.25\n1200\n3\n4.75\n0\n",
        "x (°C),y,z\n0.5,-1.25,1200\n3,4.75,0\n".encode("cp1252"),
    ],
)
def test_a_table_gives_the_same_however_it_was_saved(tmp_path, text):
    assert loaded(taking((1, 3)), saved(tmp_path, text, "x.CSV")) == [[0.5, -1.25, 1200], [3, 4.75, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no numbers"),
        ("x,y,z\n", "no numbers"),
        ("1,2,3\n".encode("utf-16"), "UTF-16.*UTF-8"),
        ("1,nan,3\n", "column 2 has 'nan'"),
        ("1,2,3\n4,,6\n", "line 2, column 2 is empty"),
        ("1,2,3\n4,5\n", "line 2, column 3 is empty"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2, column 1 has '#DIV/0!'"),
        ("#N/A,#N/A,#N/A\n4,5,6\n", "line 1, column 1 has '#N/A'"),
        ('1,"1,234",3\n', "column 2 has '1,234'"),
        ("0,5;1.234;3\n", "column 2 has '1.234'.* -1234,5"),
        ("0,1,2\n4,5,6\n", "pandas"),
        ("1,2,3,4\n5,6,7,8\n9,1,2,3\n", "3 rows of 4 numbers.* takes 3"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    with pytest.raises(AreniteError, match=f"x.csv: .*{cause}"):
        loaded(taking((1, 3)), saved(tmp_path, text, "x.csv"))


def test_a_sample_may_take_several_rows(tmp_path):
    table = saved(tmp_path, "1,2\n3,4\n5,6\n7,8\n", "x.csv")
    assert loaded(taking((1, 2, 2)), table) == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert loaded(taking((1, 8)), table) == [[1, 2, 3, 4, 5, 6, 7, 8]]
    with pytest.raises(AreniteError, match=r"4 rows, .* takes 3 at a time"):
        loaded(taking((1, 3, 2)), table)
    with pytest.raises(AreniteError, match="4 rows of 2"):  # it may be one column with decimal commas
        loaded(taking((1, 4)), table)


@pytest.mark.parametrize(
    "text",
    [
        "cat\nred fox\nbélier\n",
        "\ufeffcat \r\nred fox\r\n\r\nbélier",
        "cat,red fox,bélier\n",
        'Label;;\n"cat";;\n"red fox";;\n"bélier";;\n',
        "0 cat\n1 red fox\n2 bélier\n",
        "2: bélier\n0: cat\n1: red fox\n",
        "1. cat\n2. red fox\n3. bélier\n",
        "Animals\n\nid,animal\n0.0,cat\n1.0,red fox\n2.0,bélier\n",
        "name;class\nred fox;1\ncat;0\nbélier;2\n",
        "id,label,checked\n0,cat,yes\n1,red fox,no\n2,bélier,yes\n",
        "index,mid,display_name\n0,/m/a,cat\n1,/m/b,red fox\n2,/m/c,bélier\n",
    ],
)
def test_labels_are_the_same_however_they_were_saved(tmp_path, text):
    assert load_labels(taking((1, 3)), saved(tmp_path, text, "labels")) == ["cat", "red fox", "bélier"]


@pytest.mark.parametrize("labels", [["7", "8", "9"], ["2", "1", "0"], ["5 km", "10 km", "cat, tabby"]])
def test_labels_may_have_numbers_and_commas(tmp_path, labels):
    assert load_labels(taking((1, 3)), saved(tmp_path, "\n".join(labels), "labels")) == labels


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 labels"),
        ("background\na\nb\nc\n", "4 labels.* 3 classes"),
        ("0 background\n1 a\n2 b\n3 c\n", "4 labels"),
        ("a\nb\né\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_labels_that_may_be_out_of_step_are_refused(tmp_path, text, cause):
    with pytest.raises(AreniteError, match=cause):
        load_labels(taking((1, 3)), saved(tmp_path, text, "labels"))
