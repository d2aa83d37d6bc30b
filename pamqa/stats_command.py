"""`pamqa stats`: statistics on a table. It needs no project, so it starts without Django."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, NoReturn

from pamqa.errors import Refusal


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def run(arguments: list[str]) -> None:
    parser = Parser(prog="pamqa stats", description="Statistics on a table, with no project.")
    kinds = parser.add_subparsers(required=True, dest="statistic")
    agreement = kinds.add_parser("agreement", help="rank the 16 agreement models on a table of reviews")
    agreement.add_argument("--crossed", action="store_true", help="add a random intercept for transcriber")
    agreement.add_argument("--holdout", type=Path, metavar="FILE", help="other reviews, to test the best model on")
    agreement.set_defaults(compute=_agreement, describe=_agreement_lines)
    simulate = kinds.add_parser("simulate", help="replay each way of verifying on a fully verified table")
    simulate.add_argument("--hours", type=float, help="the time that there is")
    simulate.add_argument("--target-rate", type=float, help="the share of tags that may stay wrong, such as 0.03")
    simulate.add_argument("--seed", type=int, default=0)
    simulate.set_defaults(compute=_simulate, describe=_simulation_lines)
    for kind in (agreement, simulate):
        kind.add_argument("file", type=Path, metavar="FILE")
        kind.add_argument("--json", action="store_true", help="print the result as JSON")

    options = parser.parse_args(arguments)
    try:
        report = options.compute(options)
    except (Refusal, OSError) as error:
        sys.exit(f"pamqa stats: {error}")
    print(json.dumps(report) if options.json else "\n".join([*options.describe(report), *report["remarks"]]))


def _agreement(options: Namespace) -> Any:
    from pamqa.stats.agreement import agreement_report
    from pamqa.stats.tables import read_agreement_table

    holdout = options.holdout and read_agreement_table(options.holdout)
    return agreement_report(read_agreement_table(options.file), crossed=options.crossed, holdout=holdout)


def _agreement_lines(report: dict[str, Any]) -> list[str]:
    best = report["selected"]
    return [
        f"{'K':>3} {'AIC':>10} {'weight':>7}  model",
        *(f"{row['k']:3} {row['aic']:10.2f} {row['weight']:7.3f}  {row['formula']}" for row in report["models"]),
        f"\n{best['formula']}",
        *(
            f"{row['estimate']:8.3f} ({row['low']:.3f} to {row['high']:.3f})  {row['label']}"
            for row in best["coefficients"]
        ),
        *(f"Variance between {factor} levels: {variance:.3f}" for factor, variance in best["variances"].items()),
        f"ICC {best['icc']:.3f}, marginal R² {best['r2_marginal']:.3f}, conditional R² {best['r2_conditional']:.3f}",
    ]


def _simulate(options: Namespace) -> Any:
    from pamqa.stats.simulation import simulation_report
    from pamqa.stats.tables import read_verified_table

    table = read_verified_table(options.file)
    return simulation_report(table, hours=options.hours, target_rate=options.target_rate, seed=abs(options.seed))


def _simulation_lines(report: dict[str, Any]) -> list[str]:
    return [
        f"{report['errors']:,} of {report['tags']:,} tags are wrong. Plans, best first:",
        *(
            f"{plan['strategy']:>18}: {plan['size']:,} tags, {plan['minutes']:,.0f} min, {plan['errors']:,.0f} errors"
            for plan in report["plans"]
        ),
    ]
