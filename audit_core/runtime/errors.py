"""The errors that Sidelight raises. Each message is plain text that gives a cause and a remedy."""


class SidelightError(Exception):
    """The work could not be done. What was finished is kept."""


class InputError(SidelightError):
    """What was asked for cannot work as given: a wrong ID, option or file."""


class ChoiceNeeded(InputError):
    """What the user gave could mean several things. `choices` has a label for each thing to give in its place."""

    def __init__(self, problem: str, given: str, choices: dict[str, str]) -> None:
        super().__init__(problem, given, choices)  # So that it can be pickled.
        self.problem, self.given, self.choices = problem, given, choices

    def __str__(self) -> str:
        return f"{self.problem}. Choose one, as in {next(iter(self.choices))}: {', '.join(self.choices.values())}."


class OutOfMemory(SidelightError):
    """A model that seemed to fit did not."""
