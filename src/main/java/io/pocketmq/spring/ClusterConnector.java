package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.rocketmq.RocketMQCluster;
import java.time.Duration;
import org.apache.rocketmq.remoting.RPCHook;
import org.springframework.beans.factory.BeanFactory;

/** Connects to RocketMQ. It is a class of its own so that nothing else loads RocketMQ's client. */
final class ClusterConnector {
    private ClusterConnector() {}

    static Broker connect(PocketMQProperties.Cluster properties, BeanFactory beans) {
        RocketMQCluster cluster = RocketMQCluster.at(String.join(";", properties.nameServers()));
        Duration timeout = properties.timeout();
        if (timeout != null) {
            cluster = cluster.withTimeout(timeout);
        }
        RPCHook hook = beans.getBeanProvider(RPCHook.class).getIfAvailable();
        return (hook == null ? cluster : cluster.withRpcHook(hook)).connect();
    }
}
