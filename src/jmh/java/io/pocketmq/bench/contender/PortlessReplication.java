package io.pocketmq.bench.contender;

import org.apache.rocketmq.store.ha.DefaultHAService;

/** Stands in for RocketMQ's replication service, which would listen on a port. It is named in META-INF/service. */
public final class PortlessReplication extends DefaultHAService {
    @Override
    public void start() {}

    @Override
    public void shutdown() {}
}
