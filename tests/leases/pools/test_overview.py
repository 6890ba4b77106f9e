from leases.models import Resource
from leases.pools.overview import overviews


def test_every_pool_is_listed_however_many_there_are(api, console):
    api.post("/resources/bulk", {"items": [{"name": "One", "type": f"t{n:03}"} for n in range(250)]}, expect=200)
    listed = [pool["resource_type"] for pool in api.get("/pools", expect=200)["pools"]]
    assert listed == [f"t{n:03}" for n in range(250)]
    assert "t249" in console.get("/admin/leases/resource/pools/").text


def test_the_present_and_the_next_booking_are_found_also_where_one_has_no_end(lab, api, clock):
    first, second = lab.gpu(), lab.gpu()
    booked = [lab.book(first, starts_at=clock.ahead(hours=hour))["id"] for hour in (4, 0, 2)]
    running = lab.book(second)["id"]
    body = {"resource_id": second, "starts_at": clock.ahead(hours=9), "ends_at": None}
    endless = api.post("/leases", body, expect=201)["id"]
    [pool] = overviews(Resource.objects.all(), clock.now)
    found = [(str(place.lease.id), str(place.next_lease.id)) for place in pool.places]
    assert found == [(booked[1], booked[2]), (running, endless)]
