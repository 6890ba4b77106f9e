from leases.pools.cleanup import NOTIFY_OVERDUE
from tests.leases.steps import code, history, subjects


def test_nobody_gets_a_used_resource_until_it_is_reported_ready(lab, clock, sweep):
    gpu = lab.gpu(needs_cleanup=True)
    first = lab.book(gpu)
    assert code(lab.ready(gpu, expect=409)) == "resource_in_use"
    clock.advance(hours=1)
    assert code(lab.book(gpu, expect=409)) == "awaiting_cleanup"  # No sweep has run.
    request = lab.ask()
    sweep()
    assert lab.statuses(request) == ["waiting"]
    assert [each["id"] for each in lab.api.get("/resources", awaiting_cleanup="true", expect=200)["results"]] == [gpu]
    assert lab.ready(gpu, lease_id=first["id"])["awaiting_cleanup_since"] is None
    assert lab.lease(request)["fencing_token"] == 2


def test_a_late_report_about_an_earlier_lease_does_not_count(lab):
    gpu = lab.gpu(needs_cleanup=True)
    lab.release(first := lab.book(gpu))
    lab.ready(gpu)
    lab.ready(gpu)
    lab.release(second := lab.book(gpu))
    request = lab.ask()
    for report in ({"lease_id": first["id"]}, {"fencing_token": first["fencing_token"]}):
        assert code(lab.ready(gpu, expect=409, **report)) == "stale_report"
    assert lab.statuses(request) == ["waiting"]
    lab.ready(gpu, fencing_token=second["fencing_token"])
    assert lab.statuses(request) == ["granted"]


def test_a_booking_that_comes_due_gets_no_token_until_then_and_its_holder_is_told(
    lab, api, clock, sweep, mailbox, owner, console
):
    def listed(status):
        return [(each["id"], each["status"]) for each in api.get("/leases", status=status, expect=200)["results"]]

    gpu = lab.gpu(name="GPU", needs_cleanup=True, policy_id=lab.policy())
    lab.book(gpu)
    key = lab.book(gpu, owner, starts_at=clock.ahead(hours=1))["id"]
    clock.advance(hours=1)
    for _ in range(2):  # Whether or not the sweep has come by.
        report = api.get(f"/leases/{key}/status", expect=200)
        assert (report["status"], report["awaiting_cleanup"], report["fencing_token"]) == ("scheduled", True, None)
        assert (listed("active"), listed("scheduled")) == ([], [(key, "scheduled")])
        assert "Awaiting clean-up" in console.get("/admin/leases/lease/?status=scheduled").text
        sweep()
    assert api.post(f"/leases/{key}/extend", {"extend_duration_seconds": 60}, expect=200)["fencing_token"] is None
    assert "started" not in history(key)
    lab.ready(gpu)
    sweep()
    assert (api.get(f"/leases/{key}", expect=200)["fencing_token"], history(key)[-1]) == (2, "started")
    report = api.get(f"/leases/{key}/status", expect=200)
    assert (report["status"], report["awaiting_cleanup"]) == ("active", False)
    assert (listed("active"), listed("scheduled")) == ([(key, "active")], [])
    assert subjects(mailbox) == ["GPU is not ready yet", "GPU is ready for you"]


def test_an_overdue_cleanup_tells_the_manager_daily(lab, clock, sweep, mailbox, owner):
    gpu = lab.gpu(name="GPU", needs_cleanup=True, cleanup_seconds=600, policy_id=lab.policy())
    lab.release(lab.book(gpu, manager_id=owner.id))
    for step, told in (({"minutes": 9}, 0), ({"minutes": 1}, 1), ({"hours": 5}, 1), ({"hours": 19}, 2)):
        clock.advance(**step)
        sweep(NOTIFY_OVERDUE)
        sweep()
        assert subjects(mailbox) == ["The clean-up of GPU is overdue"] * told
    lab.ready(gpu)
    clock.advance(days=2)
    assert sweep(NOTIFY_OVERDUE) == 0


def test_the_setting_covers_a_running_lease_and_can_be_taken_off(lab):
    held = lab.book(gpu := lab.gpu())
    request = lab.ask()
    lab.change(gpu, needs_cleanup=True)
    lab.release(held)
    assert lab.statuses(request) == ["waiting"]
    lab.change(gpu, needs_cleanup=False)
    assert lab.statuses(request) == ["granted"]
    lab.api.patch(f"/resources/{gpu}", {"needs_cleanup": True, "exclusive": False}, expect=400)
