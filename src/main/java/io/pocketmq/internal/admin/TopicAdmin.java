package io.pocketmq.internal.admin;

import io.pocketmq.admin.Permission;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.TopicRetention;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Creates, changes and deletes topics. Each change is forced before it returns. */
final class TopicAdmin {
    /** The namespace that has what the application last declared, by which an operator's later change is told from it. */
    private static final String DECLARED = "@declared";

    private record Info(
            String name,
            int queues,
            int readableQueues,
            Permission permission,
            Optional<Retention> retention,
            long duplicates)
            implements TopicInfo {}

    private final Store store;
    private final Topics topics;

    TopicAdmin(Store store, Topics topics) {
        this.store = store;
        this.topics = topics;
    }

    private static void checkCount(int queues) {
        Checks.between("number of queues", queues, 1, Checks.QUEUES);
    }

    private void change(Consumer<Batch> change) {
        store.update(WriteKind.DEFINE, change);
        store.flush();
    }

    void create(String name, int queues) {
        Checks.name("topic", name);
        checkCount(queues);
        change(batch -> {
            Topic topic = store.state().topic(name);
            if (topic == null) {
                Records.topic(batch, store.state().nextTopicId(), name, queues, queues, Permission.READ_WRITE);
            } else if (topic.writeQueues() != queues && !topic.wasResized()) {
                throw new IllegalStateException("Topic " + name + " exists with " + topic.writeQueues()
                        + " queues, not " + queues + ": resize it to change that");
            }
        });
    }

    TopicInfo declare(String name, int queues, @Nullable Retention retention) {
        Checks.name("topic", name);
        checkCount(queues);
        // An application must be able to start on a full store, in order to drain it.
        store.update(WriteKind.SYSTEM, batch -> {
            checkQuota(name, retention);
            Topic topic = store.state().topic(name);
            String oldQueues = redeclare(batch, name + "/queues", Integer.toString(queues));
            String oldRetention = redeclare(batch, name + "/retention", retention == null ? null : text(retention));
            int id = topic == null ? store.state().nextTopicId() : topic.id;
            if (topic == null) {
                Records.topic(batch, id, name, queues, queues, Permission.READ_WRITE);
            } else if (topic.writeQueues() != queues
                    && (!topic.wasResized()
                            || Integer.toString(topic.writeQueues()).equals(oldQueues))) {
                Records.topic(batch, id, name, Math.max(queues, topic.readQueues()), queues, topic.permission());
            }
            Retention current = topic == null ? null : ownRetention(topic).orElse(null);
            if (!Objects.equals(current, retention)
                    && (current == null || text(current).equals(oldRetention))) {
                Records.retention(batch, id, retention);
            }
        });
        store.flush();
        return store.locked(() -> describe(topics.require(name)));
    }

    /** Adds the record of a declared value, and returns the one that it replaces. */
    private @Nullable String redeclare(Batch batch, String key, @Nullable String value) {
        String old = store.state().value(DECLARED, key);
        if (!Objects.equals(old, value)) {
            Records.value(batch, DECLARED, key, value);
        }
        return old;
    }

    /** This is stored, so it must not change. */
    private static String text(Retention retention) {
        return retention.age() + " " + retention.maxBytes().orElse(0) + " "
                + retention.whenFull().name() + " " + retention.timeToLive().orElse(Duration.ZERO);
    }

    void put(String name, int readQueues, int writeQueues, Permission permission) {
        Checks.name("topic", name);
        checkCount(readQueues);
        checkCount(writeQueues);
        Checks.present("permission", permission);
        change(batch -> {
            Topic topic = store.state().topic(name);
            Records.topic(
                    batch,
                    topic == null ? store.state().nextTopicId() : topic.id,
                    name,
                    readQueues,
                    writeQueues,
                    permission);
        });
    }

    void resize(String name, int queues) {
        checkCount(queues);
        change(batch -> {
            Topic topic = topics.require(name);
            Records.topic(batch, topic.id, name, Math.max(queues, topic.readQueues()), queues, topic.permission());
        });
    }

    void setPermission(String name, Permission permission) {
        Checks.present("permission", permission);
        change(batch -> {
            Topic topic = topics.require(name);
            Records.topic(batch, topic.id, name, topic.readQueues(), topic.writeQueues(), permission);
        });
    }

    /** Gives a topic a retention of its own, or takes that away if it is null. */
    void setRetention(String name, @Nullable Retention retention) {
        store.update(WriteKind.SYSTEM, batch -> {
            Topic topic = topics.require(name);
            checkQuota(name, retention);
            if (!Objects.equals(retention, ownRetention(topic).orElse(null))) {
                Records.retention(batch, topic.id, retention);
            }
        });
        store.flush();
    }

    private void checkQuota(String name, @Nullable Retention retention) {
        long quota = retention == null ? 0 : retention.maxBytes().orElse(0);
        if (quota > store.config().budget()) {
            throw new IllegalArgumentException(
                    "The quota of topic " + name + " is " + quota + " bytes, over the store's byte budget of "
                            + store.config().budget());
        }
    }

    private static Optional<Retention> ownRetention(Topic topic) {
        return Optional.ofNullable(topic.retention()).map(TopicRetention::retention);
    }

    private static TopicInfo describe(Topic topic) {
        return new Info(
                topic.name,
                topic.writeQueues(),
                topic.readQueues(),
                topic.permission(),
                ownRetention(topic),
                topic.duplicates());
    }

    long bytes(String name) {
        return store.maintenance().sizes().of(topics.require(name));
    }

    void delete(String name) {
        store.update(WriteKind.SYSTEM, batch -> Records.deleteTopic(batch, topics.require(name)));
        store.flush();
        store.maintenance().deleteUnusedIndexes();
    }

    int queueCount(String name) {
        return topics.require(name).queueCount();
    }

    List<TopicInfo> list() {
        List<TopicInfo> infos = Pieces.map(store, store.state().topics(), TopicAdmin::describe);
        store.forceIfSync();
        return List.copyOf(infos);
    }

    Operator.Unqueued unqueued(String name) {
        int id = topics.require(name).id;
        ToIntFunction<HeldState> count = wanted -> new HeldLookup(store)
                .ids((rows, slot) -> rows.topicId(slot) == id && rows.state(slot) == wanted)
                .length;
        return new Operator.Unqueued(count.applyAsInt(HeldState.SCHEDULED), count.applyAsInt(HeldState.PREPARED));
    }
}
