package io.pocketmq.internal.consume;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** A member that reads its lanes on the caller's thread. What it has polled and not committed keeps a lane from moving. */
final class PullMember extends Member implements PullConsumer {
    private final Store store;
    private final Set<MessageQueue> paused = new HashSet<>();
    private final Set<Thread> waiting = ConcurrentHashMap.newKeySet();
    private final AtomicInteger signals = new AtomicInteger();

    PullMember(String id, MemberSpec spec, LiveGroup group) {
        super(id, spec, group);
        this.store = group.store;
    }

    @Override
    void messagesArrived() {
        wake();
    }

    @Override
    void wake() {
        signals.incrementAndGet();
        waiting.forEach(LockSupport::unpark);
    }

    @Override
    void dropUnstarted(Lane lane) {
        if (closed || lane.epoch != lane.progress.epoch()) {
            lane.polled.clear();
        }
    }

    @Override
    boolean locksQueues() {
        return false;
    }

    @Override
    void awaitStop(long deadlineNanos) {
        wake();
    }

    @Override
    MemberInfo describe() {
        return new Info(id, queues(), 0, false, List.of());
    }

    @Override
    public List<StoredMessage> poll(int maxMessages, Duration timeout) {
        Limits.between("number of messages to poll", maxMessages, 1, Integer.MAX_VALUE);
        Runner runner = store.runner;
        long deadline = runner.nanos() + Limits.timeoutNanos("timeout", timeout);
        checkOpen();
        waiting.add(Thread.currentThread());
        try {
            while (true) {
                boolean last =
                        runner.nanos() >= deadline || Thread.currentThread().isInterrupted();
                if (last) {
                    runner.runUntilIdle();
                }
                int seen = signals.get();
                List<StoredMessage> messages = group.locked(() -> fetch(maxMessages));
                if (!messages.isEmpty() || last || closed) {
                    return messages;
                }
                if (seen == signals.get()) {
                    runner.park(deadline - runner.nanos());
                }
            }
        } finally {
            waiting.remove(Thread.currentThread());
        }
    }

    private List<StoredMessage> fetch(int max) {
        List<StoredMessage> messages = new ArrayList<>();
        long bytes = 0;
        RuntimeException trouble = null;
        for (int looked = lanes.size(); looked > 0 && messages.size() < max && bytes < spec.prefetchBytes(); looked--) {
            Lane lane = nextLane();
            int before = messages.size();
            try {
                fetch(lane, max, spec.prefetchBytes() - bytes, messages);
            } catch (RuntimeException e) {
                trouble = lane.queue.topic.isDeleted() || closed ? trouble : e;
            }
            for (StoredMessage message : messages.subList(before, messages.size())) {
                bytes += message.bodyLength();
            }
        }
        if (trouble != null && messages.isEmpty()) {
            throw trouble;
        }
        group.tryAcknowledge(lanes);
        return Collections.unmodifiableList(messages);
    }

    private void fetch(Lane lane, int max, long maxBytes, List<StoredMessage> messages) {
        if (!group.isOpen(lane) || paused.contains(lane.queue.name)) {
            return;
        }
        for (long to = lane.readLimit(true); to > lane.cursor; to = lane.readLimit(true)) {
            QueueReader.Slice slice =
                    store.reader.read(lane.queue, lane.cursor, to, filter(lane), max - messages.size(), maxBytes);
            // Offsets that the filter passed over need no commit, unless a message before them does.
            Ranges ranges = slice.messages().isEmpty() && lane.polled.isEmpty() ? lane.pending : lane.polled;
            ranges.add(lane.cursor + slice.expired(), slice.nextOffset());
            lane.cursor = slice.nextOffset();
            if (messages.addAll(slice.messages())) {
                return;
            }
        }
    }

    @Override
    public void commit() {
        change(() -> {
            // Nothing changes until the batch is written, so a commit that is refused can be repeated or rewound.
            store.update(Tier.ACK, batch -> {
                for (Lane lane : lanes) {
                    if (lane.epoch == lane.progress.epoch()) {
                        Ranges done = new Ranges();
                        done.addAll(lane.pending);
                        done.addAll(lane.polled);
                        Records.ack(batch, lane.progress, done);
                    }
                }
            });
            lanes.forEach(lane -> lane.polled.clear());
            group.acknowledged(lanes);
            List.copyOf(lanes).forEach(group::settle);
        });
    }

    @Override
    public void rewind() {
        change(() -> List.copyOf(lanes).forEach(lane -> {
            group.rewind(lane);
            group.settle(lane);
        }));
    }

    @Override
    public void assign(Collection<MessageQueue> queues) {
        Set<MessageQueue> wanted = new TreeSet<>();
        for (MessageQueue queue : Limits.present("list of queues", queues)) {
            if (!spec.topics().containsKey(Limits.present("queue", queue).topic())) {
                throw new IllegalArgumentException(
                        "Queue " + queue + " is not of a topic that group " + spec.group() + " subscribes to");
            }
            wanted.add(store.state.topic(queue.topic()) == null ? queue : group.registry.topics.require(queue).name);
        }
        change(() -> {
            for (Member other : group.members) {
                if (other != this && other.chosen != null && !Collections.disjoint(other.chosen, wanted)) {
                    throw new IllegalStateException("Member " + other.id + " has assigned itself " + other.chosen
                            + ", which overlaps " + wanted);
                }
            }
            chosen = wanted;
            lanes.stream().filter(lane -> !wanted.contains(lane.queue.name)).forEach(group::rewind);
            group.refresh(true);
        });
    }

    @Override
    public void seek(MessageQueue queue, long offset) {
        change(() -> {
            Lane lane = group.lane(group.registry.topics.require(queue));
            if (lane == null || lane.owner != this) {
                throw new IllegalStateException(
                        "Member " + id + " of group " + spec.group() + " does not own " + queue);
            }
            store.update(Tier.ACK, batch -> {
                Limits.between(
                        "offset in " + group.registry.topics.require(queue).name,
                        offset,
                        lane.queue.min(),
                        lane.queue.visibleEnd());
                if (!lane.queue.topic.isDeleted()) {
                    Records.reset(batch, group.state.id, lane.queue, offset, offset > lane.progress.committed());
                }
            });
            group.refresh(false);
        });
    }

    @Override
    public void pause(MessageQueue queue) {
        change(() -> paused.add(Limits.present("queue", queue)));
    }

    @Override
    public void resume(MessageQueue queue) {
        change(() -> paused.remove(Limits.present("queue", queue)));
        wake();
    }

    private void change(Runnable work) {
        group.update(() -> {
            checkOpen();
            work.run();
        });
    }
}
