"""Stable-Baselines3's DQN on CartPole. It has no loader, and its steps are the optimiser's."""

import common
import torch
from stable_baselines3 import DQN

# By cProfile, the update takes most of the time, and acting in the environment the rest.
CAUSE, FUNCTIONS = "step", ["train"]
BATCH = 64


def main() -> None:
    options = common.arguments(__doc__)
    torch.set_num_threads(1)
    agent = DQN("MlpPolicy", "CartPole-v1", batch_size=BATCH, seed=0, device="cpu")
    clock = common.Clock(options)
    agent.policy.optimizer.register_step_post_hook(lambda *_: clock.step(BATCH))
    agent.learn(1_000_000, callback=lambda *_: not clock.is_done)
    clock.report(CAUSE, FUNCTIONS, (weight.detach().numpy() for weight in agent.q_net.parameters()))


if __name__ == "__main__":
    main()
