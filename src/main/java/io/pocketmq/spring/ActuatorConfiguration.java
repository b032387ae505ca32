package io.pocketmq.spring;

import io.micrometer.core.instrument.MeterRegistry;
import io.pocketmq.PocketMQ;
import io.pocketmq.micrometer.PocketMQMetrics;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.ContextRefreshedEvent;

/** Adds an embedded store's health and meters, where the application has Actuator or Micrometer and has not added them itself. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnSingleCandidate(PocketMQ.class)
final class ActuatorConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(ActuatorConfiguration.class);
    private static final String INDICATOR = "pocketmqHealthIndicator";
    private static final String ENABLED =
            "${management.health.pocketmq.enabled:${management.health.defaults.enabled:true}}";
    private static final String BOOT_4 = "org.springframework.boot.health.contributor.HealthIndicator";

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = BOOT_4)
    @ConditionalOnExpression(ENABLED)
    @ConditionalOnSingleCandidate(PocketMQ.class)
    static final class Boot4Health {
        @Bean(INDICATOR)
        @ConditionalOnMissingBean(name = {INDICATOR, "pocketmqHealthContributor", "pocketmq"})
        org.springframework.boot.health.contributor.HealthIndicator indicator(ConfigurableListableBeanFactory beans) {
            return new org.springframework.boot.health.contributor.AbstractHealthIndicator() {
                @Override
                protected void doHealthCheck(org.springframework.boot.health.contributor.Health.Builder builder) {
                    StoreHealth health = StoreHealth.of(beans);
                    builder.status(health.status()).withDetails(health.details());
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnMissingClass(BOOT_4)
    @ConditionalOnExpression(ENABLED)
    @ConditionalOnSingleCandidate(PocketMQ.class)
    static final class Boot3Health {
        @Bean(INDICATOR)
        @ConditionalOnMissingBean(name = {INDICATOR, "pocketmqHealthContributor", "pocketmq"})
        org.springframework.boot.actuate.health.HealthIndicator indicator(ConfigurableListableBeanFactory beans) {
            return new org.springframework.boot.actuate.health.AbstractHealthIndicator() {
                @Override
                protected void doHealthCheck(org.springframework.boot.actuate.health.Health.Builder builder) {
                    StoreHealth health = StoreHealth.of(beans);
                    builder.status(health.status()).withDetails(health.details());
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.MeterRegistry")
    @ConditionalOnSingleCandidate(PocketMQ.class)
    static final class Meters {
        @Bean("io.pocketmq.spring.meters")
        MeterBinding meters(ConfigurableListableBeanFactory beans, ObjectProvider<MeterRegistry> registries) {
            return new MeterBinding(beans, registries);
        }
    }

    /** Binds last, when it can see whether the application has bound the store itself. */
    static final class MeterBinding implements ApplicationListener<ContextRefreshedEvent>, DisposableBean {
        private final ConfigurableListableBeanFactory beans;
        private final ObjectProvider<MeterRegistry> registries;
        private volatile @Nullable PocketMQMetrics metrics;

        MeterBinding(ConfigurableListableBeanFactory beans, ObjectProvider<MeterRegistry> registries) {
            this.beans = beans;
            this.registries = registries;
        }

        @Override
        public void onApplicationEvent(ContextRefreshedEvent event) {
            MeterRegistry registry = registries.getIfUnique();
            PocketMQ mq = OpenStores.ifOpen(beans).orElse(null);
            try {
                if (mq != null
                        && registry != null
                        && registry.find("pocketmq.appended").meter() == null) {
                    PocketMQMetrics made = new PocketMQMetrics(mq.admin());
                    made.bindTo(registry);
                    metrics = made;
                }
            } catch (RuntimeException e) {
                // The application did not ask for meters, and its bean may be a mock.
                LOG.warn("The store's meters cannot be registered: {}", e.toString());
            }
        }

        @Override
        public void destroy() {
            if (metrics != null) {
                metrics.close();
            }
        }
    }
}
