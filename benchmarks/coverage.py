"""How often the error rate's interval holds the truth, and whether stored probabilities are right. All simulated.

python -m benchmarks.coverage
"""

import numpy as np

from tests.stats.projects import SCENARIOS, STRATEGIES, coverage, inclusion_z_scores

PROJECTS = 1000


def main() -> None:
    print(f"{PROJECTS:,} simulated projects of 5,000 tags each: coverage as tagged, coverage left, bias, width")
    for name, scenario in SCENARIOS.items():
        as_tagged, left, bias, width = coverage(scenario, PROJECTS, seed=2027)
        print(f"{name:45} {as_tagged:6.1%} {left:6.1%} {100 * bias:+6.2f} points {100 * width:5.1f} points")
    print("\nInclusions in 5,000 draws against stored probabilities, as z-scores (SD 1 and under 4 if right)")
    for strategy in STRATEGIES:
        scores = inclusion_z_scores(strategy, 5000)
        print(f"{strategy:45} SD {scores.std():.2f}, largest {np.abs(scores).max():.1f}")


if __name__ == "__main__":
    main()
