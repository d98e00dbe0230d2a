"""A stream with edits, deletions and bad records, curated under random faults, and audited."""

import argparse
import json
import random
import time
from collections import Counter

from benchmarks.rig import Rig
from tests.support.audit import audit, history
from tests.support.curator import Curator
from tests.support.kafka import Stream
from tests.support.processes import Broker, eventually, free_port


def cluster_of(rig, size):
    """Brokers that are also each other's controllers, with every topic on all of them."""
    if size == 1:
        return [rig.broker()]
    ports = [(free_port(), free_port()) for _ in range(size)]
    voters = ",".join(f"{node}@127.0.0.1:{pair[1]}" for node, pair in enumerate(ports, 1))
    replicated = {"min.insync.replicas": "2", "transaction.state.log.min.isr": "2"} | {
        f"{topics}.replication.factor": str(size)
        for topics in ("default", "offsets.topic", "transaction.state.log")
    }
    brokers = []
    for node, (port, controller) in enumerate(ports, 1):
        listeners = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}"
        settings = {
            "node.id": str(node),
            "controller.quorum.voters": voters,
            "listeners": listeners,
        }
        brokers.append(rig.own(Broker(rig.folder / f"kafka{node}", settings | replicated, port)))
    return [broker.ready() for broker in brokers]


class Faults:
    """Each fault strikes just after documents were produced, while they are being worked on."""

    def __init__(self, rig, brokers, stream, workers, rng):
        self.rig, self.brokers, self.stream, self.rng = rig, brokers, stream, rng
        self.workers = [self.serve() for _ in range(workers)]
        self.struck = Counter()

    def serve(self):
        return self.rig.serve(*self.stream.arguments, "--half-life", "off")

    def settle(self):
        for worker in self.workers:
            eventually(lambda w=worker: not w.running or w.status_of("/readyz") == 200, 120)
            assert worker.running, worker.log

    def kill(self):
        worker = self.rng.choice(self.workers)
        self.struck[f"kills while {worker.get('/api/status')['role']}"] += 1
        worker.kill()
        worker.start()

    def pause(self):
        """The worker wakes only after a new one has joined and the backlog is gone."""
        zombie = self.rng.choice(self.workers)
        zombie.freeze()
        replacement = self.serve().ready()
        self.stream.drained()
        zombie.thaw()
        time.sleep(3)
        assert replacement.stop() == 0
        self.struck["zombies woken, each with a join and a leave"] += 1

    def broker(self):
        """One of several stays dead. A lone one is killed or stopped, and comes back."""
        broker = self.rng.choice(self.brokers)
        if len(self.brokers) > 1 or self.struck["broker restarts"] % 2 == 0:
            broker.kill()
        else:
            broker.stop(120)
        if len(self.brokers) == 1:
            broker.start().ready()
        self.struck["broker restarts" if broker.running else "brokers killed"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {
        "documents": 1_000_000,
        "workers": 1,
        "partitions": 6,
        "brokers": 1,
        "kills": 50,
        "broker-faults": 3,
        "pauses": 1,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    rng, records = random.Random(arguments.seed), history(arguments.documents, arguments.seed, 40)
    plan = ["kill"] * arguments.kills + ["pause"] * arguments.pauses
    plan += ["broker"] * arguments.broker_faults
    rng.shuffle(plan)
    with Rig() as rig:
        brokers = cluster_of(rig, arguments.brokers)
        stream = Stream(",".join(broker.address for broker in brokers))
        stream.create(partitions=arguments.partitions)
        faults = Faults(rig, brokers, stream, arguments.workers, rng)
        share = len(records) // (len(plan) + 1)
        with Curator(faults.workers, random.Random(arguments.seed)).working(pause=1) as curator:
            for step, fault in enumerate(plan):
                faults.settle()
                stream.produce(records[step * share : (step + 1) * share])
                time.sleep(rng.random() ** 2 * 0.5)
                getattr(faults, fault)()
            stream.produce(records[len(plan) * share :])
        stream.drained(300)
        faults.settle()
        result = audit(stream, records, rig.folder, curator)
    print(json.dumps({**faults.struck, **curator.made, **result}))
    raise SystemExit(any(result.values()))


if __name__ == "__main__":
    main()
