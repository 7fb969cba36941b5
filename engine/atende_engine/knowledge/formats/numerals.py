"""A list item's number, as the page shows it."""

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def numeral(number: int, kind: str) -> str:
    """`kind` is how the first item is written: a, A, i, I or 01. Any other gives digits."""
    if kind.lower() not in ("a", "i") or not 0 < number < 4000:
        return str(number).zfill(2 if kind == "01" else 1)
    text = ""
    if kind.lower() == "a":
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if kind.isupper() else text
