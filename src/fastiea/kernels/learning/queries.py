"""Questions that Python puts to a learner's state, about `samples` that it has gathered."""

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES, splat, store
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.designs.rules import RULES, apply_locks
from fastiea.kernels.learning.guessing import appraise, find_guess, sampled
from fastiea.kernels.learning.items import centre_on_items, guess_item, shortlist
from fastiea.kernels.learning.levels import measure
from fastiea.kernels.learning.model import MODEL
from fastiea.kernels.learning.state import LEARNER


@kernel
def appraise_designs(state: Array, samples: Array, designs: Array, out: Array) -> None:
    """A row of utilities for each flat design, by each sample."""
    parts = parts_of(LEARNER, state)
    for k, design in enumerate(each_row(designs)):
        appraise(parts, parts_of(MODEL, parts.model), samples, design, out[k])


@kernel
def find_favourites(
    state: Array, rules_state: Array, samples: Array, worths: Array, levels: Array, rng: Stream
) -> None:
    """The utility and the levels of each sample's own best design, within the rules and locks."""
    parts, rules = parts_of(LEARNER, state), parts_of(RULES, rules_state)
    model, single = parts_of(MODEL, parts.model), parts.single
    apply_locks(rules, parts.pick)
    for sample in range(len(worths)):
        for at in range(0, single.size, LANES):
            store(single, at, splat(sampled(samples, sample, at)))
        find_guess(parts, model, rules, single, True, rng)
        if rules.head.catalogue:
            guess_item(parts, model, single, shortlist(parts, model, rules, rng))
        worths[sample] = appraise(parts, model, single, parts.guess, parts.scratch)
        measure(model, parts.guess, model.cells[0], levels[sample])


@kernel
def move_to_items(state: Array, rules_state: Array, rng: Stream) -> None:
    """In a catalogue, give each of the model's latest samples an item as its ideal point."""
    parts, rules = parts_of(LEARNER, state), parts_of(RULES, rules_state)
    model = parts_of(MODEL, parts.model)
    find_guess(parts, model, rules, model.samples, False, rng)
    centre_on_items(parts, model, shortlist(parts, model, rules, rng), rng)
