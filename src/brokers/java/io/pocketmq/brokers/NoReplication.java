package io.pocketmq.brokers;

import org.apache.rocketmq.store.ha.DefaultHAService;

/** Stands in for RocketMQ's replication service, which would listen on every interface. */
public final class NoReplication extends DefaultHAService {
    @Override
    public void start() {}

    @Override
    public void shutdown() {}
}
