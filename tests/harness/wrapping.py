"""Read terminal output without regard to where its lines were broken."""


def unwrapped(text):
    return " ".join(text.split())
