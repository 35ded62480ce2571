from skillkeeper.config import BudgetConfig
from skillkeeper.evolve.workload import workload_of
from skillkeeper.models.budget import Usage


def costing(*amounts):
    return [Usage(calls=1, usd=usd) for usd in amounts]


def test_work_is_not_split_between_runs_and_the_month_counts_what_is_spent():
    caps = BudgetConfig(usd=10, monthly_usd=20)
    workload = workload_of(caps, [costing(1)], costing(6, 6, 6, 12), usd_spent_this_month=15)
    assert workload.in_words("It") == (
        "It needs about 4 runs and $31.00, of which $1.00 is for audits. "
        "The monthly cap of $20 ($5.00 is left this month) spreads that over 3 months. "
        "A whole run's budget would not cover 1 step of it (up to $12.00). "
        "Such a step is counted as one run, but cannot start until you raise the budget."
    )


def test_a_long_audit_and_a_cap_on_calls_take_runs_too():
    assert workload_of(BudgetConfig(), [costing(1, 1, 1)], []).runs == 3
    assert workload_of(BudgetConfig(calls=2), [], costing(0, 0, 0)).runs == 2


def test_caps_of_zero_allow_nothing():
    workload = workload_of(BudgetConfig(usd=0, monthly_usd=0), [], costing(1))
    assert (workload.months, workload.too_large) == (None, 1)
