import threading

from skillkeeper.audit.admission import AuditJob, run_within_budget
from skillkeeper.config import BudgetConfig
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.shares import Shares


def audits(expected_usd, spent_usd, at_once, meanwhile=lambda name: None):
    """Under a cap of $1. Returns the names of those that ran, and of those that were skipped."""
    shares, ran, skipped = Shares(Budget(BudgetConfig(usd=1)), None), [], []

    def job(name, usd):
        def run():
            meanwhile(name)
            shares.of(name).spend("writer", Usage(usd=spent_usd))
            ran.append(name)

        return AuditJob(name, shares.of(name), Usage(usd=usd), Usage(), run, lambda: skipped.append(name))

    run_within_budget([job(*each) for each in expected_usd.items()], at_once, lambda: False)
    assert shares.claims_but(shares.of("")) == []
    return ran, skipped


def test_a_slow_audit_holds_up_no_other():
    last_has_started = threading.Event()

    def meanwhile(name):
        if name == "d":
            last_has_started.set()
        assert name != "a" or last_has_started.wait(10)

    ran, _ = audits(dict.fromkeys("abcd", 0.1), 0.1, 2, meanwhile)
    assert ran[:2] == ["b", "c"]


def test_the_budget_goes_to_the_first_in_order_and_then_to_any_that_fits():
    assert audits({"a": 0.7, "b": 0.7, "c": 0.2}, 0.7, 3) == (["a", "c"], ["b"])


def test_what_one_leaves_of_its_claim_goes_to_the_next():
    assert audits(dict.fromkeys("abc", 0.7), 0.1, 3) == (["a", "b", "c"], [])
