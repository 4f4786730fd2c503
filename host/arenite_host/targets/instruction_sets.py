"""The unprivileged instructions that each kind of chip has, by base name, since emulators accept more."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# All are 16 bits long, but for BL.
ARMV6M = _names("""
    adc add and asr b bic bl blx bx cmn cmp eor ldm ldr ldrb ldrh ldrsb ldrsh lsl lsr mov mul mvn nop orr pop
    push rev rev16 revsh ror rsb sbc stm str strb strh sub sxtb sxth tst udf uxtb uxth
""")

ARMV7M = ARMV6M | _names("""
    addw bfc bfi cbnz cbz clz it ldmdb ldrd mla mls movt movw orn rbit rrx sbfx sdiv smlal smull ssat stmdb
    strd subw teq ubfx udiv umlal umull usat
""")

_DSP = _names("""
    pkhbt pkhtb qadd qadd16 qadd8 qasx qdadd qdsub qsax qsub qsub16 qsub8 sadd16 sadd8 sasx sel shadd16 shadd8
    shasx shsax shsub16 shsub8 smlabb smlabt smlad smladx smlalbb smlalbt smlald smlaldx smlaltb smlaltt smlatb
    smlatt smlawb smlawt smlsd smlsdx smlsld smlsldx smmla smmlar smmls smmlsr smmul smmulr smuad smuadx smulbb
    smulbt smultb smultt smulwb smulwt smusd smusdx ssat16 ssax ssub16 ssub8 sxtab sxtab16 sxtah sxtb16 uadd16
    uadd8 uasx uhadd16 uhadd8 uhasx uhsax uhsub16 uhsub8 umaal uqadd16 uqadd8 uqasx uqsax uqsub16 uqsub8 usad8
    usada8 usat16 usax usub16 usub8 uxtab uxtab16 uxtah uxtb16
""")

# In single precision only.
_FPV4 = _names("""
    vabs vadd vcmp vcmpe vcvt vcvtr vdiv vfma vfms vfnma vfnms vldmdb vldmia vldr vmla vmls vmov vmrs vmsr vmul
    vneg vnmla vnmls vnmul vpop vpush vsqrt vstmdb vstmia vstr vsub
""")
_FPV5 = _FPV4 | _names("""
    vcvta vcvtm vcvtn vcvtp vmaxnm vminnm vrinta vrintm vrintn vrintp vrintr vrintx vrintz vseleq vselge vselgt
    vselvs
""")

ARMV7EM_FPV4 = ARMV7M | _DSP | _FPV4
ARMV7EM_FPV5 = ARMV7M | _DSP | _FPV5

RV32IMC = _names("""
    add addi and andi auipc beq bge bgeu blt bltu bne jal jalr lb lbu lh lhu lui lw or ori sb sh sll slli slt slti
    sltiu sltu sra srai srl srli sub sw xor xori
    div divu mul mulh mulhsu mulhu rem remu
    c.add c.addi c.addi16sp c.addi4spn c.and c.andi c.beqz c.bnez c.j c.jal c.jalr c.jr c.li c.lui c.lw c.lwsp
    c.mv c.nop c.or c.slli c.srai c.srli c.sub c.sw c.swsp c.xor
""")
