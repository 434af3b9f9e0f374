"""RedisStore through a failover, on Valkey, a cluster and Sentinel, and with the first release's data."""

import asyncio
import json
import socket
from pathlib import Path

import pytest
import redis as sync_redis
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.credentials import CredentialProvider

from agui_langgraph import RedisStore, create_app
from tests.support import eventually, free_port, open_stream, post
from tests.support.services import RedisServer
from tests.support.streams import (
    ask,
    assert_numbered,
    cancel,
    follow,
    follow_thread,
    frames_after,
    message,
    run_url,
    said,
    until_runs,
)

VERSION_1 = json.loads(Path(__file__).with_name("redis_v1.json").read_text())


@pytest.fixture
def start(teardown):
    return lambda *settings, **options: teardown.enter_async_context(RedisServer(*settings, **options))


@pytest.fixture
def two_workers(serve, model):
    async def two_workers(*sources):
        graph = model.graph()
        return [await serve(create_app(graph, store=RedisStore(each), on_busy="queue")) for each in sources]

    return two_workers


async def use_everything(here, there, model):
    """A claim, a reconnect, a line, a cancel, a follower and a deletion, each across two workers."""
    first, second = message("a"), message("b")
    async with follow_thread(there) as follower:
        model.say("one")
        async with (
            open_stream(here, first),
            follow(there, first) as remote,
            open_stream(there, second) as queued,
        ):
            await remote.until("one")
            assert await cancel(there, first)
            await remote.finish()
            model.end("two")
            assert said(await queued.finish()) == "two"
        assert list(map(said, await until_runs(follower, 2))) == ["one", "two"]
        assert (await ask(f"{here}threads/t", method="DELETE")).is_success
        await follower.finish()
    assert (await ask(run_url(there, second))).status_code == 410


async def survive(failover, here, there, model):
    """A run, its reader on another worker and a follower all carry on, and new runs start."""
    body = message("a")
    async with follow_thread(there) as follower:
        async with open_stream(here, body) as own, follow(there, body) as remote:
            model.say("before ")
            await remote.until("before")
            await failover()
            model.end("after")
            await asyncio.gather(own.finish(), remote.finish())
        assert (said(remote.events), remote.events[-1]["outcome"]) == ("before after", {"type": "success"})
        assert_numbered(remote.frames)
        model.end("next")
        assert said(await post(there, message("b"))) == "next"
        assert list(map(said, await until_runs(follower, 2))) == ["before after", "next"]


async def replica_of(primary, start, **options):
    replica = await start("--replicaof", primary.host, str(primary.port), **options)
    await eventually(lambda: replica.client.info("replication")["master_link_status"] == "up")
    return replica


def wait_for_replica(primary):
    """Replication is asynchronous, and a replica that lags may still hold the lease of a finished run."""
    # WAIT covers only its own connection's writes, and with them all that came before.
    _, replicas = primary.client.pipeline(transaction=False).set("mark", 1).wait(1, 15_000).execute()
    assert replicas == 1


@pytest.fixture
async def moving_name(redis, start, monkeypatch):
    """A URL with a name, and a failover that leaves the old primary read-only and moves the name."""
    replica, resolve = await replica_of(redis, start, host="127.0.0.2", port=redis.port), socket.getaddrinfo
    hosts = {"primary.test": redis.host}
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest, **more: resolve(hosts.get(host, host), *rest, **more)
    )

    async def failover():
        wait_for_replica(redis)
        replica.client.replicaof("no", "one")
        # Of a port that nothing listens on, so that it never learns what the new primary is told.
        redis.client.replicaof("127.0.0.1", free_port())
        hosts["primary.test"] = replica.host

    return f"redis://primary.test:{redis.port}", failover


async def test_a_run_outlasts_a_failover(moving_name, two_workers, model):
    url, failover = moving_name
    await survive(failover, *await two_workers(url, url), model)


async def test_idle_workers_and_followers_find_the_new_primary_by_themselves(moving_name, two_workers, model):
    url, failover = moving_name
    here, there = await two_workers(url, url)
    model.end("one")
    await post(here, message("a"))
    async with follow_thread(there) as follower:
        await failover()
        model.end("two")
        assert said(await post(here, message("b"))) == "two"
        assert list(map(said, await until_runs(follower, 1))) == ["two"]


async def test_valkey(start, two_workers, model):
    valkey = await start(program="valkey-server")
    await use_everything(*await two_workers(valkey.url, valkey.url), model)


async def cluster(start, *slot_ranges):
    nodes = []
    for slots in slot_ranges:
        bus = free_port()
        node = await start("--cluster-enabled", "yes", "--cluster-port", str(bus))
        node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        for other in nodes:
            other.client.execute_command("CLUSTER", "MEET", node.host, node.port, bus)
        nodes.append(node)
    await eventually(lambda: all(node.client.cluster("INFO")["cluster_state"] == "ok" for node in nodes))
    return nodes


async def test_a_node_in_cluster_mode(start, two_workers, model):
    (node,) = await cluster(start, (0, 16383))
    await use_everything(*await two_workers(node.url, node.url), model)


async def test_any_node_of_a_cluster_leads_to_the_one_with_the_keys(start, two_workers, model):
    nodes = await cluster(start, (0, 8191), (8192, 16383))
    await use_everything(*await two_workers(*(node.url for node in nodes)), model)
    assert sorted(bool(node.client.dbsize()) for node in nodes) == [False, True]


async def test_a_sentinel_client_follows_the_primary(redis, start, two_workers, model, tmp_path):
    replica = await replica_of(redis, start)
    (config := tmp_path / "sentinel.conf").write_text(f"sentinel monitor main {redis.host} {redis.port} 1\n")
    sentinel = await start(str(config), "--sentinel")
    await eventually(
        lambda: [r for r in sentinel.client.sentinel_slaves("main") if r["master-link-status"] == "ok"]
    )

    async def failover():
        wait_for_replica(redis)
        sentinel.client.sentinel_failover("main")
        await eventually(
            lambda: (
                sentinel.client.sentinel_get_master_addr_by_name("main", return_responses=True)[1]
                == replica.port
            )
        )
        redis.kill()

    managers = [Sentinel([(sentinel.host, sentinel.port)]) for _ in range(2)]
    await survive(failover, *await two_workers(*(each.master_for("main") for each in managers)), model)


async def test_a_ready_made_client_lends_its_credentials_and_stays_the_hosts_own(redis, two_workers, model):
    class Token(CredentialProvider):
        def get_credentials(self):
            return "app", "token"

        async def get_credentials_async(self):
            return self.get_credentials()

    redis.client.execute_command("ACL", "SETUSER", "app", "on", ">token", "~agui:*", "+@all", "-@dangerous")
    redis.client.config_set("requirepass", "another")
    client = Redis(
        host=redis.host, port=redis.port, credential_provider=Token(), decode_responses=True, protocol=3
    )
    async with client:
        await use_everything(*await two_workers(client, client), model)
        assert await client.echo("text") == "text"


@pytest.mark.parametrize("client", [sync_redis.Redis, RedisCluster])
def test_other_clients_are_refused_with_what_to_give(client):
    with pytest.raises(TypeError, match=r"redis\.asyncio\.Redis"):
        RedisStore(client(host="127.0.0.1", port=free_port()))


async def test_logs_that_the_first_release_wrote_open_whole_and_can_be_deleted(redis, serve, model):
    for key, value in VERSION_1["keys"].items():
        if isinstance(value, list):
            for record_id, fields in value:
                redis.client.xadd(key, fields, record_id)
        else:
            redis.client.hset(key, mapping=value) if isinstance(value, dict) else redis.client.set(key, value)
    url = await serve(create_app(model.graph(), store=RedisStore(redis.url)))

    def untimed(frames):
        return [(seq, {**event, "timestamp": 0}) for seq, event in frames]

    for run in VERSION_1["runs"]:
        body = run["request"]
        assert untimed(await frames_after(url, body)) == untimed(run["frames"])
        assert (await ask(f"{url}threads/{body['threadId']}", method="DELETE")).is_success
        assert (await ask(run_url(url, body))).status_code == 410
