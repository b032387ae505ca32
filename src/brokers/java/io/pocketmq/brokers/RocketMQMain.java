package io.pocketmq.brokers;

import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.common.BrokerConfig;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.namesrv.NamesrvConfig;
import org.apache.rocketmq.namesrv.NamesrvController;
import org.apache.rocketmq.remoting.netty.NettyClientConfig;
import org.apache.rocketmq.remoting.netty.NettyServerConfig;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.store.config.MessageStoreConfig;

/**
 * Runs a RocketMQ name server and its brokers, on loopback only. Only the first broker creates topics by itself. The
 * arguments are a directory, the first port, the number of brokers and the version number that they give. A fifth sets them up
 * for the clients' contract, with that many topics.
 */
final class RocketMQMain {
    private static final String LOOPBACK = "127.0.0.1";

    private RocketMQMain() {}

    public static void main(String[] args) throws Exception {
        Child.dieWithParent();
        start(args);
        System.out.println("ready");
    }

    static void start(String... args) throws Exception {
        // Without it the name server takes the broker for an ancient one, and reads no topics from it.
        System.setProperty(RemotingCommand.REMOTING_VERSION_KEY, args[3]);
        int port = Integer.parseInt(args[1]);
        // The name server's own client would otherwise probe it by an outward address.
        NettyClientConfig silent = new NettyClientConfig();
        silent.setScanAvailableNameSrv(false);
        NamesrvController names = new NamesrvController(new NamesrvConfig(), listener(port), silent);
        require(names.initialize());
        names.start();

        for (int i = 0; i < Integer.parseInt(args[2]); i++) {
            String name = "broker-" + i;
            BrokerConfig config = brokerConfig(name, port);
            config.setAutoCreateTopicEnable(i == 0);
            MessageStoreConfig store = store(args[0] + "/" + name);
            int topics = args.length > 4 ? Integer.parseInt(args[4]) : 0;
            if (topics > 0) {
                config.setEnablePropertyFilter(true);
                store.setMessageDelayLevel("1s ".repeat(18).strip());
            }
            BrokerController broker =
                    new BrokerController(config, listener(brokerPort(port, i)), new NettyClientConfig(), store);
            require(broker.initialize());
            for (int topic = 0; topic < topics; topic++) {
                broker.getTopicConfigManager().updateTopicConfig(new TopicConfig("contract-" + topic, 4, 4, 6));
            }
            broker.start();
            Child.eventually().until(() -> {
                broker.registerBrokerAll(true, false, true);
                return names.getRouteInfoManager().pickupTopicRouteData(name) != null;
            });
        }
    }

    /** Leaves room for the second port of each broker, which is two below its own. */
    static int brokerPort(int firstPort, int broker) {
        return firstPort + 3 * (broker + 1);
    }

    private static NettyServerConfig listener(int port) {
        NettyServerConfig config = new NettyServerConfig();
        config.setBindAddress(LOOPBACK);
        config.setListenPort(port);
        return config;
    }

    private static BrokerConfig brokerConfig(String name, int nameServerPort) {
        BrokerConfig config = new BrokerConfig();
        config.setBrokerName(name);
        config.setBrokerIP1(LOOPBACK);
        config.setBrokerIP2(LOOPBACK);
        config.setNamesrvAddr(LOOPBACK + ":" + nameServerPort);
        config.setRecallMessageEnable(true);
        config.setTransactionTimeOut(1000);
        config.setTransactionCheckInterval(1000);
        config.setTransactionOpBatchInterval(100);
        // Checks come 30 times as often as by default, so allow as many more.
        config.setTransactionCheckMax(450);
        // On a busy machine it would turn away whatever has waited for 200 ms.
        config.setBrokerFastFailureEnable(false);
        return config;
    }

    private static MessageStoreConfig store(String directory) {
        MessageStoreConfig config = new MessageStoreConfig();
        config.setStorePathRootDir(directory);
        config.setMappedFileSizeCommitLog(16 << 20);
        config.setMaxHashSlotNum(10_000);
        config.setMaxIndexNum(400_000);
        config.setTimerPrecisionMs(100);
        config.setOsPageCacheBusyTimeOutMills(60_000);
        // By default it deletes unread messages once the disk is 85% full.
        config.setCleanFileForciblyEnable(false);
        return config;
    }

    private static void require(boolean initialized) {
        if (!initialized) {
            throw new IllegalStateException("RocketMQ did not initialize");
        }
    }
}
