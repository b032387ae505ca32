package io.pocketmq.spring;

import static io.pocketmq.spring.PocketMQProperties.apply;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.HandleHook;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.producer.SendHook;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadFactory;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.context.ApplicationContext;
import org.springframework.util.StringUtils;

/** Turns the properties into an open store with its topics, and logs where they do not have their way. */
final class StoreOptions {
    private static final Logger LOG = LoggerFactory.getLogger(StoreOptions.class);
    private static final int USUAL_QUEUES = 4;

    /** The property that each of an operator's settings overrides. */
    private static final Map<String, String> OVERRIDDEN = Map.of(
            "retentionAge", "retention.age",
            "maxBytes", "retention.max-bytes",
            "whenFull", "retention.when-full",
            "maxBodyBytes", "max-body-bytes",
            "maxHeldMessages", "max-held-messages",
            "deduplicationWindow", "deduplication-window",
            "maxDeduplicationIds", "max-deduplication-ids",
            "autoCreateTopics", "auto-create-topics");

    private final PocketMQProperties properties;
    private final ApplicationContext context;

    StoreOptions(PocketMQProperties properties, ApplicationContext context) {
        this.properties = properties;
        this.context = context;
    }

    PocketMQ open() {
        checkSpelling();
        PocketMQ mq = properties.inMemory() || !StringUtils.hasText(properties.directory())
                ? openInMemory()
                : openDirectory();
        try {
            declareTopics(mq.admin());
            mq.admin().overrides().forEach(StoreOptions::logOverride);
            return mq;
        } catch (RuntimeException e) {
            mq.close();
            throw e;
        }
    }

    private PocketMQ openInMemory() {
        LOG.info("The store is in memory, so its messages end with this process");
        return configure(PocketMQ.builder()).open();
    }

    private PocketMQ openDirectory() {
        Path directory = Path.of(Objects.requireNonNull(properties.directory()).strip());
        PocketMQ.Builder builder = configure(PocketMQ.builder()).directory(directory);
        try {
            PocketMQ mq = (properties.adminSocket() ? builder.adminSocket() : builder).open();
            LOG.info("Opened the store in {}", directory.toAbsolutePath());
            return mq;
        } catch (StoreLockedException e) {
            if (!context.containsBean(TestBeans.TEST_CONTEXT)) {
                throw e;
            }
            LOG.warn("{}. That may be another cached test context, so this one gets a store in memory", e.getMessage());
            return openInMemory();
        }
    }

    /** Sets everything but where the store is. */
    PocketMQ.Builder configure(PocketMQ.Builder builder) {
        apply("durability", properties.durability(), builder::durability);
        apply("segment-bytes", properties.segmentBytes(), size -> builder.segmentBytes(size.toBytes()));
        apply(
                "retention",
                properties.retention(),
                kept -> builder.retention(PocketMQProperties.retention(kept.age(), kept.maxBytes(), kept.whenFull())));
        apply(
                "max-body-bytes",
                properties.maxBodyBytes(),
                size -> builder.maxBodyBytes((int) Math.min(size.toBytes(), Integer.MAX_VALUE)));
        apply("max-held-messages", properties.maxHeldMessages(), builder::maxHeldMessages);
        apply("deduplication-window", properties.deduplicationWindow(), builder::deduplicationWindow);
        apply("max-deduplication-ids", properties.maxDeduplicationIds(), builder::maxDeduplicationIds);
        apply("wait-for-room", properties.waitForRoom(), builder::waitForRoom);
        apply("auto-create-topics", properties.autoCreateTopics(), builder::autoCreateTopics);
        apply(
                "close-timeout",
                Objects.requireNonNullElseGet(properties.closeTimeout(), this::usualCloseTimeout),
                builder::closeTimeout);
        apply("clock", properties.clock(), name -> builder.clock(context.getBean(name, InstantSource.class)));
        apply(
                "thread-factory",
                properties.threadFactory(),
                name -> builder.threadFactory(context.getBean(name, ThreadFactory.class)));
        context.getBeanProvider(SendHook.class)
                .orderedStream()
                .reduce(SendHook::andThen)
                .ifPresent(builder::sendHook);
        context.getBeanProvider(HandleHook.class)
                .orderedStream()
                .reduce(HandleHook::andThen)
                .ifPresent(builder::handleHook);
        return builder;
    }

    /** Leaves time to abandon the calls that are still running, before Boot goes on without the listeners. */
    private Duration usualCloseTimeout() {
        return EarlyStop.shutdownTimeout(context.getEnvironment())
                .multipliedBy(2)
                .dividedBy(3);
    }

    void declareTopics(Admin admin) {
        Map<String, Integer> existing =
                admin.topics().stream().collect(Collectors.toMap(TopicInfo::name, TopicInfo::queues));
        properties
                .topics()
                .forEach((name, topic) -> apply("topics." + name, topic, declared -> {
                    int queues =
                            Objects.requireNonNullElse(declared.queues(), existing.getOrDefault(name, USUAL_QUEUES));
                    Retention retention = retentionOf(declared.retention());
                    TopicInfo actual = admin.declareTopic(name, queues, retention);
                    if (actual.queues() != queues) {
                        LOG.warn(
                                "An operator has given topic {} {} queues, which overrides pocketmq.topics.{}.queues={}",
                                name,
                                actual.queues(),
                                name,
                                queues);
                    }
                    actual.retention()
                            .filter(kept -> !kept.equals(retention))
                            .ifPresent(kept -> LOG.warn(
                                    "An operator has given topic {} the retention {}, which overrides pocketmq.topics.{}.retention",
                                    name,
                                    kept,
                                    name));
                }));
    }

    private @Nullable Retention retentionOf(PocketMQProperties.@Nullable TopicLimits limits) {
        if (limits == null) {
            return null;
        }
        PocketMQProperties.StoreRetention store = properties.retention();
        Duration age = Objects.requireNonNullElse(limits.age(), store == null ? Duration.ofDays(3) : store.age());
        Retention retention = PocketMQProperties.retention(age, limits.maxBytes(), limits.whenFull());
        Duration timeToLive = limits.timeToLive();
        return timeToLive == null ? retention : retention.withTimeToLive(timeToLive);
    }

    private static void logOverride(String setting, String value) {
        String property = OVERRIDDEN.get(setting);
        LOG.warn(
                "An operator has set {} to {}, which overrides {}. mqadmin {} undoes that",
                setting,
                value,
                property == null ? "the application's setting" : "pocketmq." + property,
                undo(setting, value));
    }

    private static String undo(String setting, String value) {
        int dot = setting.lastIndexOf('.');
        if (dot < 0) {
            return "updateBrokerConfig -k " + setting + " -v ''";
        }
        String flags = setting.endsWith(".consume") ? " -s true" : value.equals("off") ? " -q 1" : " -p members";
        return "updateSubGroup -g " + setting.substring(0, dot) + flags;
    }

    /** Boot reads a bare number as milliseconds, which for a retention would delete messages at once. */
    private static final class UnitCheck implements BindHandler {
        @Override
        public Object onSuccess(
                ConfigurationPropertyName name, Bindable<?> target, BindContext context, Object result) {
            ConfigurationProperty given = context.getConfigurationProperty();
            if (result instanceof Duration
                    && given != null
                    && name.toString().contains(".retention.")
                    && given.getValue().toString().strip().matches("[1-9][0-9]*")) {
                throw new InvalidConfigurationPropertyValueException(
                        name.toString(), given.getValue(), "It needs a unit, as in 72h or 60s");
            }
            return result;
        }
    }

    /** A misspelt budget or retention would otherwise show only when the disk is full. */
    private void checkSpelling() {
        BindHandler strict = new NoUnboundElementsBindHandler(new UnitCheck(), new UnboundElementsSourceFilter());
        try {
            Binder.get(context.getEnvironment())
                    .bind(PocketMQProperties.PREFIX, Bindable.of(PocketMQProperties.class), strict);
        } catch (BindException e) {
            if (!(e.getCause() instanceof UnboundConfigurationPropertiesException unknown)) {
                throw e;
            }
            unknown.getUnboundProperties()
                    .forEach(property -> LOG.warn("PocketMQ has no property {}", property.getName()));
        }
    }
}
