"""What a learner says of itself, once, for evaluation, the report and MLflow to ask."""

from dataclasses import dataclass

# The paper grants learners without task inference as many steps on the context as the meta learners take.
BASELINE_CONTEXT_STEPS = 5


@dataclass(frozen=True)
class Traits:
    """A learner with no `context_steps` infers the task from a context. Any other learns from it, on a copy."""

    told_task: bool = False
    context_steps: int = 0

    def title(self, label: str) -> str:
        return f"{label} (oracle)" if self.told_task else label


def traits_of(component: object) -> Traits:
    """A What & How that says nothing is not told the task, and infers it."""
    declared = getattr(component, "traits", None)
    return declared if isinstance(declared, Traits) else Traits()
