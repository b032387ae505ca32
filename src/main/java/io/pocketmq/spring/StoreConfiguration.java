package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Opens the broker that the properties choose. With a broker of the application's own they are not even bound, since it may use
 * the same names for other things.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnMissingBean(Broker.class)
@Conditional(StoreConfiguration.Chosen.class)
@EnableConfigurationProperties(PocketMQProperties.class)
final class StoreConfiguration {
    static final String NAME_SERVERS = "pocketmq.rocketmq.name-servers";

    private static final Logger LOG = LoggerFactory.getLogger(StoreConfiguration.class);

    @Bean("io.pocketmq.spring.storeOptions")
    StoreOptions options(PocketMQProperties properties, ApplicationContext context) {
        return new StoreOptions(properties, context);
    }

    /** It is never lazy, since its timers must fire and what a crash left must be settled. */
    @Bean("pocketMQ")
    @Lazy(false)
    @Conditional(Embedded.class)
    PocketMQ store(StoreOptions options) {
        return options.open();
    }

    @Bean("pocketMQCluster")
    @Conditional(OnCluster.class)
    Broker cluster(PocketMQProperties properties, ApplicationContext context) {
        if (!ClassUtils.isPresent("org.apache.rocketmq.client.producer.DefaultMQProducer", context.getClassLoader())) {
            throw new IllegalStateException(
                    NAME_SERVERS + " is set, so add the dependency org.apache.rocketmq:rocketmq-client");
        }
        LOG.info(
                "Running on the RocketMQ cluster at {}. No local store is opened",
                properties.rocketmq().nameServers());
        return ClusterConnector.connect(properties.rocketmq(), context);
    }

    private static boolean isOnCluster(ConditionContext context) {
        return !Binder.get(context.getEnvironment())
                .bind(NAME_SERVERS, Bindable.listOf(String.class))
                .orElseGet(List::of)
                .isEmpty();
    }

    static final class Chosen implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            Binder binder = Binder.get(context.getEnvironment());
            return isOnCluster(context)
                    || EndpointConfiguration.isEnabled(context.getEnvironment())
                    || binder.bind("pocketmq.in-memory", Boolean.class).orElseGet(() -> false)
                    || StringUtils.hasText(
                            binder.bind("pocketmq.directory", String.class).orElseGet(() -> ""));
        }
    }

    static final class OnCluster implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return isOnCluster(context);
        }
    }

    static final class Embedded implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return !isOnCluster(context);
        }
    }
}
