"""Compares pcc's objects with clang's."""

_RECORD = ".pcc.record"


def has_record(shell, name):
    return _RECORD.encode() in shell.read(name)


def assert_same_but_for_record(shell, ours, clangs):
    """Both pass through objcopy, which lays a file out in its own way."""
    assert not has_record(shell, clangs)
    if not has_record(shell, ours):
        assert shell.read(ours) == shell.read(clangs)
        return
    copies = [shell.folder.parent / name for name in ("ours.o", "clangs.o")]
    for name, copy in zip((ours, clangs), copies, strict=True):
        shell.run("llvm-objcopy", f"--remove-section={_RECORD}", name, copy)
    assert copies[0].read_bytes() == copies[1].read_bytes()
