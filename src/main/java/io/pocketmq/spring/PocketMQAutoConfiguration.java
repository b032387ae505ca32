package io.pocketmq.spring;

import io.pocketmq.Broker;
import java.util.Set;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/**
 * Opens a store from the {@code pocketmq.*} properties, and adds listeners, a {@link PocketTemplate}, health and meters. It does nothing
 * unless the properties choose a directory, memory, a cluster or the RocketMQ endpoint, or the application has a {@link Broker} bean of its own.
 */
@AutoConfiguration(beforeName = "org.apache.rocketmq.spring.autoconfigure.RocketMQAutoConfiguration")
@Import({
    StoreConfiguration.class,
    MessagingConfiguration.class,
    ActuatorConfiguration.class,
    EndpointConfiguration.class
})
public final class PocketMQAutoConfiguration {
    PocketMQAutoConfiguration() {}

    /** An empty variable in a deployment would otherwise switch every listener off unnoticed. */
    @Bean("io.pocketmq.spring.missingStoreWarning")
    @ConditionalOnMissingBean(Broker.class)
    SmartInitializingSingleton missingStoreWarning(ConfigurableApplicationContext context) {
        return () -> {
            Set<String> beans = ListenerFinder.search(context).keySet();
            if (!beans.isEmpty()) {
                LoggerFactory.getLogger(PocketMQAutoConfiguration.class)
                        .warn(
                                "The @PocketListener methods of {} are not started, since no store is chosen: set pocketmq.directory or pocketmq.in-memory",
                                beans);
            }
        };
    }
}
