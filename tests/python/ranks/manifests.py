"""The groups and routes of manifests."""

import json
import pickle

from phases import fail_if, fails_in_phase
from scenario import LARGE, SMALL, assert_same, assert_usable, data, fails_on, neighbours, raises, scenario

import phalanx as px
from phalanx.dist import CollectiveMismatch, CommunicationOperation, Manifest, NotDeclared


def manifest(world_size, groups=(), routes=(), **style):
    whole = {"version": 1, "world_size": world_size, "groups": groups, "routes": routes}
    return Manifest.from_json(json.dumps(whole, **style))


def group_of_all(world, operations, **limits):
    group = {"name": "all", "members": world.members, "operations": operations, **limits}
    return world.apply(manifest(world.size, [group])).groups["all"]


def route_from_1_to_0(world, **limits):
    route = {"name": "back", "source": 1, "destination": 0, **limits}
    return world.apply(manifest(world.size, routes=[route])).routes.get("back")


@scenario(least=2)
def a_pipeline(world):
    groups = [
        {"name": "front", "members": [1, 0], "operations": ["all_gather_even"]},
        {"name": "last", "members": [world.size - 1], "operations": ["all_reduce_sum"]},
    ]
    routes = [
        {"name": f"from {rank}", "source": rank, "destination": rank + 1} for rank in world.members[:-1]
    ]
    # What is declared counts, and not how it is written.
    order = 1 if world.rank % 2 else -1
    layout = world.apply(manifest(world.size, groups[::order], routes[::order], indent=world.rank))
    assert set(layout.groups) == {group["name"] for group in groups if world.rank in group["members"]}
    assert set(layout.routes) == {r["name"] for r in routes if world.rank in (r["source"], r["destination"])}
    if front := layout.groups.get("front"):
        assert front.all_gather_even(px.asarray([world.rank])).tolist() == front.members == [1, 0]
    inlet, outlet = layout.routes.get(f"from {world.rank - 1}"), layout.routes.get(f"from {world.rank}")
    for shape in [(), (2, 3), (LARGE,)]:
        x = inlet.receive() if inlet else px.asarray(data(0, shape))
        assert_same(x, data(0, shape))
        if outlet:
            assert (outlet.source, outlet.destination, outlet.timeout) == (
                world.rank,
                world.rank + 1,
                world.timeout,
            )
            outlet.send(x)


@scenario()
def only_what_is_declared(world):
    def phase(group):
        with group.phase("load"):
            pass

    x = px.ones(world.size)
    calls = [
        ("all_reduce_sum", lambda group: group.all_reduce_sum(x)),
        ("all_reduce_sum", lambda group: group.all_reduce(x, "max")),
        ("all_reduce_sum", lambda group: group.reduce_scatter_sum(x)),
        ("all_gather_even", lambda group: group.all_gather_even(x)),
        ("all_gather_uneven", lambda group: group.all_gather_uneven(x)),
        ("variable_all_to_all", lambda group: group.variable_all_to_all(x, [1] * group.size)),
        ("send_receive", lambda group: group.send_receive(x, *neighbours(group))),
        ("broadcast", lambda group: group.broadcast(x, 0)),
        ("barrier", lambda group: group.barrier()),
        ("failure_agreement", lambda group: group.agree(True)),
        ("failure_agreement", phase),
    ]
    for allowed in CommunicationOperation:
        declared = group_of_all(world, [allowed])
        for group in [declared, declared.subgroup(world.members[::-1])]:
            for operation, call in calls:
                if operation == str(allowed):
                    call(group)
                elif world.rank == 0:
                    # No other rank is needed for this, and none notices it.
                    with raises(NotDeclared, operation) as caught:
                        call(group)
                    assert pickle.loads(pickle.dumps(caught.value)).operation is CommunicationOperation(
                        operation
                    )
    assert_usable(world)


@scenario(least=2)
def limits_of_a_group(world):
    declared = group_of_all(world, ["all_gather_uneven"], dtypes=["float32"], max_elements=SMALL)
    for group in [declared, declared.subgroup(world.members)]:
        for bad, cause in [(px.ones(SMALL + 1), str(SMALL)), (px.ones(1, dtype=px.int32), "int32")]:
            with fails_on(group, 1, NotDeclared, cause):
                group.all_gather_uneven(bad if world.rank == 1 else px.ones(1))
        assert group.all_gather_uneven(px.ones(SMALL)).shape == (SMALL * world.size,)


@scenario(least=2)
def limits_of_a_route(world):
    if (route := route_from_1_to_0(world, dtypes=["float32"], max_elements=6)) is None:
        return
    with raises(NotDeclared) as caught:
        route.receive() if world.rank == 1 else route.send(px.ones(1))
    assert caught.value.operation is CommunicationOperation.SEND_RECEIVE
    for bad, error in [
        (px.ones(7), NotDeclared),
        (px.ones(1, dtype=px.int32), NotDeclared),
        ([1], TypeError),
    ]:
        with fails_on(world, 1, error):
            route.send(bad) if world.rank == 1 else route.receive()
    if world.rank == 1:
        route.send(px.asarray(data(1, (2, 3))))
    else:
        assert_same(route.receive(), data(1, (2, 3)))


@scenario(least=2)
def a_phase_reaches_groups_and_routes(world):
    route, group = route_from_1_to_0(world), group_of_all(world, ["all_reduce_sum"])
    for failing in [0, 1]:
        with fails_in_phase(world, failing):
            fail_if(world.rank == failing)
            if route:
                route.send(px.ones(1)) if world.rank == 1 else route.receive()
            assert_usable(group)
        assert_usable(group)
        if world.rank == 1:
            route.send(px.asarray(7))
        if world.rank == 0:
            assert route.receive().item() == 7


@scenario(least=2)
def bad_manifests(world):
    odd = world.rank == 1
    route = {"name": "r", "source": 0, "destination": 1, "max_elements": 5}
    usual = manifest(world.size, routes=[route])
    for change in [{"name": "s"}, {"max_elements": 6}, {"dtypes": ["bool"]}, {"source": 1, "destination": 0}]:
        with raises(CollectiveMismatch):
            world.apply(manifest(world.size, routes=[route | change]) if odd else usual)
    with raises(ValueError, str(world.size + 1)):
        world.apply(manifest(world.size + 1))
    with fails_on(world, 1, TypeError, "expected a Manifest"):
        world.apply(usual.to_json() if odd else usual)
    assert_usable(world)
