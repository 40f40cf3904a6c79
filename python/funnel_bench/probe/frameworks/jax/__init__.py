"""JAX: steps from the outermost calls of the functions that the job has compiled."""

from . import compiled

PATCHES = {"jax": compiled.install}
