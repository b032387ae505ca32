package io.pocketmq.rocketmq;

import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.impl.MQClientManager;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.remoting.RPCHook;
import org.jspecify.annotations.Nullable;

/** What every RocketMQ client that we make is given. None may start without it, or it would look for a name server. */
record ClientSettings(String nameServers, @Nullable RPCHook hook, int timeoutMillis) {
    /** The client's 30 seconds would hide a new topic, or a restarted broker, for that long. */
    private static final int REFRESH_MILLIS = 3_000;

    /** Prepares a client. Those with one instance name share their connections and threads. */
    void apply(ClientConfig client, String instanceName) {
        client.setNamesrvAddr(nameServers);
        client.setInstanceName(instanceName);
        client.setPollNameServerInterval(REFRESH_MILLIS);
        client.setHeartbeatBrokerInterval(REFRESH_MILLIS);
        client.setMqClientApiTimeout(timeoutMillis);
    }

    /** Returns the connections and threads that a prepared client runs on, or will when it starts. */
    MQClientInstance instanceOf(ClientConfig client) {
        return MQClientManager.getInstance().getOrCreateMQClientInstance(client, hook);
    }
}
