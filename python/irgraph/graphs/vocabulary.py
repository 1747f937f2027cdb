"""The tokens that models see. Weights index this table, so any change to it needs a new VERSION."""

VERSION = 1

_OPCODES = """
    ret br switch indirectbr invoke resume unreachable callbr landingpad
    fneg add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor
    alloca load store getelementptr fence cmpxchg atomicrmw
    trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast
    icmp fcmp phi select call va_arg freeze
    extractelement insertelement shufflevector extractvalue insertvalue
"""
# What a call or an unseen callee is. Only standard functions are told apart, never the user's.
_CALLEES = """
    external fmuladd sqrt cheap-math costly-math memcpy memset allocation intrinsic
"""
_TYPES = "i1 i8 i16 i32 i64 wide-integer half float double wide-float ptr struct"
_DIMENSIONS = "array vector"

TOKENS: tuple[str, ...] = tuple(f"unknown {_OPCODES} {_CALLEES} {_TYPES} {_DIMENSIONS}".split())
_INDEX = {token: index for index, token in enumerate(TOKENS)}

DIGIT_SYMBOLS = "0123456789-"
# A digit's place is its power of ten plus UNITS_PLACE, clamped to range(PLACES).
UNITS_PLACE = 12
PLACES = 32


def token_index(token: str) -> int:
    """Return the token's place in TOKENS, or that of `unknown`."""
    return _INDEX.get(token, 0)
