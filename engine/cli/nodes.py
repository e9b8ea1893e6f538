def nodes() -> None:
    pass
