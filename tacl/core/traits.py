"""What a learner says of itself, once, for evaluation, the report and MLflow to ask."""

from dataclasses import dataclass

# The paper grants learners without task inference as many steps on the context as the meta learners take.
BASELINE_CONTEXT_STEPS = 5


@dataclass(frozen=True)
class Traits:
    """A learner with no `context_steps` infers the task from a context. Any other learns from it, on a copy."""

    uses_task_id: bool = False
    context_steps: int = 0
    shuffled: bool = False  # it gets the examples of the stream in random order

    @property
    def is_bound(self) -> bool:
        """It gets what no continual learner has, so it is shown and does not compete."""
        return self.uses_task_id or self.shuffled

    def title(self, label: str) -> str:
        return f"{label} ({'oracle' if self.uses_task_id else 'bound'})" if self.is_bound else label


def traits_of(component: object) -> Traits:
    """A What & How that says nothing is not told the task, and infers it."""
    declared = getattr(component, "traits", None)
    return declared if isinstance(declared, Traits) else Traits()
