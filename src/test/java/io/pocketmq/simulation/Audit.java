package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Compares a store that has just been opened with the model. What was promised must be there, and what was only possible
 * is settled one way or the other, for good.
 */
final class Audit {
    /** The group that commits through the {@code OffsetStore}. */
    static final String LEDGER = "ledger";

    private final Model model;
    private final WallClock wall;
    private final Engine engine;
    private final Set<Sent> scheduled = new HashSet<>();
    private final Set<Sent> prepared = new HashSet<>();
    private final Set<String> undecided = new HashSet<>();
    private SentBatch firstLost;

    private Audit(World world) {
        this.model = world.model;
        this.wall = world.wall;
        this.engine = world.engine();
    }

    static void run(World world) {
        Model model = world.model;
        Audit audit = new Audit(world);
        audit.topics();
        model.topicsInDoubt = true;
        model.scan(world.engine());
        for (TopicInfo info : model.topicsOf(world.engine())) {
            world.setRetention(model.topic(info.name()), info.retention());
        }
        audit.findHeld();
        model.batches.forEach(audit::settle);
    }

    private void topics() {
        Map<String, TopicInfo> found =
                engine.admin().topics().stream().collect(Collectors.toMap(TopicInfo::name, Function.identity()));
        for (TopicModel topic : List.copyOf(model.topics.values())) {
            TopicInfo info = found.get(topic.name);
            if (info == null && topic.deleted.isPossible()) {
                model.forget(topic);
                continue;
            }
            if (info == null) {
                require(!topic.created.isPromised(), "The topic", topic.name, "was lost");
                topic.created.clear();
            } else {
                require(
                        info.queues() == topic.writeQueues || info.queues() == topic.attemptedQueues,
                        topic.name,
                        "has a queue count of",
                        info.queues());
                topic.writeQueues = info.queues();
                topic.deleted.clear();
                require(topic.retentions.contains(info.retention()), topic.name, "has the retention", info.retention());
            }
            topic.attemptedQueues = 0;
            for (int id = 0; id < topic.queues.size(); id++) {
                MessageQueue name = new MessageQueue(topic.name, id);
                boolean exists = info != null && id < info.readableQueues();
                queue(topic.queue(id), name, exists);
                commits(
                        topic.queue(id),
                        name,
                        exists ? engine.offsets().committed(LEDGER, name) : OptionalLong.empty());
            }
            if (info == null) {
                topic.queues.clear();
            }
        }
    }

    private void queue(TopicModel.Queue queue, MessageQueue name, boolean exists) {
        long max = exists ? engine.store().maxOffset(name) : 0;
        while (queue.messages.size() > max) {
            Sent lost = queue.messages.remove(queue.messages.size() - 1);
            require(!lost.queued.isPromised(), lost, "was lost from its queue, which now ends at", max);
            lost.queued.clear();
        }
        long min = exists ? engine.store().minOffset(name) : 0;
        queue.min = Math.min(queue.min, min); // A power cut may undo an expiry.
        for (long offset = min; offset < queue.messages.size(); offset++) {
            List<StoredMessage> read =
                    engine.store().read(name, offset, 1, TagFilter.all()).messages();
            Sent expected = queue.messages.get((int) offset);
            require(read.size() == 1, expected, "cannot be read");
            StoredMessage stored = read.get(0);
            require(
                    model.recognise(stored, stored.id()) == expected
                            && stored.offset() == offset
                            && stored.storedAt().toEpochMilli() == expected.storedAtMillis,
                    expected,
                    "was replaced by",
                    stored);
        }
    }

    /** The offset must be that of the last promised commit, or of a later one. */
    private void commits(TopicModel.Queue queue, MessageQueue name, OptionalLong found) {
        boolean allowed = found.isEmpty();
        long min = found.isEmpty() ? 0 : engine.store().minOffset(name);
        for (TopicModel.Commit commit : queue.commits) {
            long offset = Math.max(commit.offset(), min); // DROP_OLDEST moves the group on.
            allowed = (allowed && !commit.stored().isPromised()) || found.equals(OptionalLong.of(offset));
        }
        require(allowed, "The committed offset of", name, "became", found);
        queue.commits.clear();
        if (found.isPresent()) {
            require(found.getAsLong() <= engine.store().maxOffset(name), found, "is past the end of", name);
            Fact stored = new Fact(model.clock);
            stored.confirm(true);
            queue.commits.add(new TopicModel.Commit(found.getAsLong(), stored));
        }
    }

    private void findHeld() {
        for (ScheduledMessage waiting : engine.admin().scheduled(Integer.MAX_VALUE)) {
            if (model.foreignTopics.contains(waiting.message().topic())) {
                continue;
            }
            Sent message = model.recognise(waiting.message(), waiting.id());
            require(scheduled.add(message) && !message.queued.isConfirmed(), message, "exists twice");
            require(message.batch.mayBeReleased(), message, "is scheduled, but was not committed");
            require(
                    !message.wasCancelledBefore(Long.MAX_VALUE),
                    message,
                    "is scheduled, but a handler has cancelled it");
            boolean mayHaveMoved = message.message.deliverAt() == null && wall.hasLeaptSince(message.batch.released);
            require(
                    mayHaveMoved || waiting.dueAt().toEpochMilli() >= message.earliestMillis(),
                    message,
                    "is due at",
                    waiting.dueAt());
        }
        for (PendingTransaction transaction : engine.admin().transactions()) {
            if (!transaction.group().equals(Producers.GROUP)) {
                continue;
            }
            undecided.add(transaction.transactionId());
            for (int i = 0; i < transaction.ids().size(); i++) {
                Sent message = model.recognise(
                        transaction.messages().get(i), transaction.ids().get(i));
                require(transaction.transactionId().equals(message.batch.transactionId), message, "changed hands");
                require(prepared.add(message) && !isReleased(message), message, "exists twice");
            }
        }
    }

    private boolean isReleased(Sent message) {
        return message.queued.isConfirmed() || scheduled.contains(message);
    }

    private void settle(SentBatch batch) {
        if (!batch.stored.isPossible()) {
            return;
        }
        boolean pending = undecided.contains(batch.transactionId);
        boolean released = batch.members.stream().anyMatch(this::isReleased);
        require(!(pending && released), batch, "is partly committed");
        List<Sent> missing = batch.members.stream()
                .filter(message -> !prepared.contains(message) && !isReleased(message))
                .filter(message -> !message.topic.deleted.isConfirmed() && !message.cancelled.isPossible())
                .filter(message -> !message.wasCancelledBefore(Long.MAX_VALUE))
                .toList();
        if (pending || released) {
            require(missing.isEmpty(), batch, "is not atomic: it lacks", missing);
            require(firstLost == null || batch.onPublished != null, batch, "survived, unlike the earlier", firstLost);
            batch.stored.confirm(true);
        } else if (!missing.isEmpty() && !(batch.decided.isPossible() && !batch.commits)) {
            require(!batch.stored.isPromised(), batch, "was promised, and is lost");
            firstLost = batch.onPublished == null ? batch : firstLost;
            batch.stored.clear();
        }
        batch.settled = pending ? null : batch.settled == null ? wall.now() : batch.settled;
        if (pending) {
            require(!batch.decided.isPromised(), "The decision of", batch, "was lost");
            batch.decided.clear();
        } else if (batch.decided.isPossible()) {
            batch.decided.confirm(true);
        }
        for (Sent message : batch.members) {
            if (isReleased(message) || prepared.contains(message)) {
                message.cancelled.clear();
            } else if (message.cancelled.isPossible()) {
                message.cancelled.confirm(true);
            }
        }
    }
}
