package io.pocketmq.spring;

import io.pocketmq.Broker;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Import;

/**
 * Opens a store from the {@code pocketmq.*} properties, and adds listeners, a {@link PocketTemplate}, health and meters. It does nothing
 * unless the properties choose a directory, memory or a cluster, or the application has a {@link Broker} bean of its own.
 */
@AutoConfiguration
@Import({StoreConfiguration.class, MessagingConfiguration.class, ActuatorConfiguration.class})
public final class PocketMQAutoConfiguration {
    PocketMQAutoConfiguration() {}
}
