class Refusal(ValueError):
    """Input that pamqa will not act on. The message is one line for the user: the cause and what to do next."""
