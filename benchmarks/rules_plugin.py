"""Association rules of the retail invoices, against mlxtend's FP-growth and rule generation.

Needs `pip install mlxtend ./plugins/rules`. mlxtend starts from its one-hot frame, which is not
timed, and computes only the three measures that we do. We start from the sequences as read, and
end with the table.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
import seqmine_rules
from harness import compared, real_data, timed
from mlxtend.frequent_patterns import association_rules, fpgrowth

import seqmine as sm

MEASURES = ["support", "confidence", "lift"]
# No ratio of these counts is this close to a half, so rounding can't move a rule across it.
CONFIDENCE = 0.500001


def theirs(frame, min_count):
    itemsets = fpgrowth(frame, (min_count - 0.5) / len(frame), use_colnames=True)
    return association_rules(
        itemsets, len(frame), min_threshold=CONFIDENCE, return_metrics=MEASURES
    )


def ours(data, min_count):
    return seqmine_rules.rules(data, min_count, min_confidence=CONFIDENCE).table()


def check(expected, table, n_baskets):
    sides = zip(expected["antecedents"], expected["consequents"], strict=True)
    wanted = dict(zip(sides, expected[MEASURES].to_numpy() * [n_baskets, 1, 1], strict=True))
    found = {(frozenset(x), frozenset(y)): measures for x, y, *measures in table.rows()}
    assert found.keys() == wanted.keys()
    assert np.allclose([found[rule] for rule in wanted], list(wanted.values()))


def main():
    data = sm.read(real_data() / "retail.csv.gz", anonymous=True)
    baskets = seqmine_rules.baskets(data)
    held = np.zeros((len(baskets), len(baskets.states)), bool)
    held[np.repeat(np.arange(len(baskets)), np.diff(baskets.offsets)), baskets.items] = True
    frame = pd.DataFrame(held, columns=baskets.states)
    for min_count in (415, 208, 104):  # 2%, 1% and 0.5% of the baskets
        start = time.process_time()
        slow, expected = timed(partial(theirs, frame, min_count), 1, warm_up=False)
        slow_cpu = time.process_time() - start
        fast, table = timed(partial(ours, data, min_count))
        start = time.process_time()
        ours(data, min_count)
        fast_cpu = time.process_time() - start
        check(expected, table, len(baskets))
        job = f"retail, support {min_count}, {table.height:,} rules"
        compared(job, "mlxtend", slow, fast, 10)
        compared(f"{job}, CPU time", "mlxtend", slow_cpu, fast_cpu)


if __name__ == "__main__":
    main()
