"""The properties of a learner that decide how it is evaluated, and how the report and MLflow show it."""

from dataclasses import dataclass

# He et al. give learners without task inference as many steps on the context as the meta learners take.
BASELINE_CONTEXT_STEPS = 5


@dataclass(frozen=True)
class Traits:
    """How a learner is trained and evaluated. A What & How declares these in a class attribute `traits`.

    Args:
        uses_task_id: The learner is given the task id, which makes it an oracle. Only `MultiHead` can use it.
        context_steps: The number of training steps that a copy of the learner takes on the context batch before it is
            evaluated. It is 0 for a learner that infers the task from the context instead.
        shuffled: The learner gets the examples of all tasks in random order.
    """

    uses_task_id: bool = False
    context_steps: int = 0
    shuffled: bool = False

    @property
    def is_bound(self) -> bool:
        """Whether the learner is an upper bound: it gets what no continual learner has, so it does not compete."""
        return self.uses_task_id or self.shuffled

    def title(self, label: str) -> str:
        """Return a learner's label for display, marked "(oracle)" or "(bound)" if it does not compete."""
        if self.uses_task_id:
            return f"{label} (oracle)"
        if self.shuffled:
            return f"{label} (bound)"
        return label


def traits_of(component: object) -> Traits:
    """Return the traits that a component declares. By default it infers the task, and is not given the task id."""
    declared = getattr(component, "traits", None)
    return declared if isinstance(declared, Traits) else Traits()
