package io.pocketmq.internal.admin;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.OffsetStore;
import java.util.OptionalLong;

/** The offsets of an embedded store's groups. */
public final class LocalOffsetStore implements OffsetStore {
    private final Store store;
    private final Topics topics;
    private final Consumers consumers;

    public LocalOffsetStore(Store store, Topics topics, Consumers consumers) {
        this.topics = topics;
        this.store = store;
        this.consumers = consumers;
    }

    @Override
    public void commit(String group, MessageQueue queue, long offset) {
        Checks.name("group", group);
        consumers.whileUnowned(
                group,
                topics.require(queue),
                () -> store.write(WriteKind.FINISH, batch -> {
                    QueueState target = topics.require(queue);
                    Checks.between("offset in " + queue, offset, 0, target.visibleEnd());
                    return Records.commit(batch, store.state(), group, target, offset);
                }));
        store.forceIfSync();
    }

    @Override
    public OptionalLong committed(String group, MessageQueue queue) {
        Checks.present("group name", group);
        Checks.present("queue", queue);
        return store.readDurably(() -> {
            Group known = store.state().group(group);
            Topic topic = store.state().topic(queue.topic());
            Progress progress = known == null || topic == null ? null : known.progress(topic.id, queue.id());
            return progress == null ? OptionalLong.empty() : OptionalLong.of(progress.committed());
        });
    }
}
