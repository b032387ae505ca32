package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.remoting.Alarms;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads and stores the offsets of clients' groups. Thread-safe.
 *
 * <p>A client reports its offset again and again, which would undo an operator's reset. So once a reset is seen, reports are ignored, and
 * the client's pulls are told that the offset has moved, until it has started again from there.
 */
final class GroupOffsets {
    /** Stands for no offset. */
    static final long NONE = -1;

    private static final long SHORTEST_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long RETURN_NANOS = TimeUnit.MINUTES.toNanos(2);

    /** What is known of the client that reads one queue for one group. Its own lock guards it. */
    private static final class Reading {
        final String group;
        volatile ClientSession session;

        @Nullable
        Progress progress;

        int epoch;
        boolean moved;
        /** Where a reset has put the group, until the client reports that much. A lite pull consumer first repeats older offsets. */
        long floor;

        long pulledFrom = NONE;
        long activeNanos;

        Reading(String group, ClientSession session) {
            this.group = group;
            this.session = session;
        }

        /** Notices a reset, or a topic that was deleted and created again. */
        void follow(@Nullable Progress now) {
            floor = now != null && isStale(now) ? now.committed() : floor;
            moved = now != null && (moved || isStale(now));
            progress = now;
            epoch = now == null ? 0 : now.epoch();
        }

        @SuppressWarnings("ReferenceEquality")
        boolean isStale(@Nullable Progress now) {
            return progress != null && (now != progress || progress.epoch() != epoch);
        }
    }

    private final Store store;
    private final Consumers consumers;
    private final Routes routes;
    private final Alarms alarms;
    private final Map<String, Reading> readings = new ConcurrentHashMap<>();

    /** The offsets that exist only because their group has subscribed, in queues whose first messages are gone. */
    private final Set<Progress> unchosen = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    GroupOffsets(EngineParts engine, Routes routes, Alarms alarms) {
        this.alarms = alarms;
        this.store = engine.store();
        this.consumers = engine.consumers();
        this.routes = routes;
    }

    private @Nullable Progress progress(String group, QueueState queue) {
        Group known = store.state().group(group);
        return known == null ? null : known.progress(queue);
    }

    private static String key(String group, QueueState queue) {
        return group + "@" + queue.name;
    }

    private Reading reading(ClientSession session, String group, QueueState queue) {
        return readings.computeIfAbsent(key(group, queue), key -> new Reading(group, session));
    }

    /** As on a real broker, a new group starts at 0 while its queue does. Otherwise the client's own setting decides. */
    void leaveStartToClient(String group, QueueState queue) {
        Progress progress = progress(group, queue);
        if (progress != null && queue.min() > 0) {
            unchosen.add(progress);
        }
    }

    /** Returns a group's offset, or {@link #NONE}. */
    long committed(String group, QueueState queue) {
        Progress progress = progress(group, queue);
        return progress == null || (unchosen.contains(progress) && progress.epoch() == 0) ? NONE : progress.committed();
    }

    Frame read(Request request) {
        Frame frame = request.frame();
        String group = frame.text("consumerGroup");
        request.caller().checkConsume(group, frame.text("topic"));
        QueueState queue = routes.findQueue(frame);
        if (queue != null && progress(group, queue) != null) {
            Reading reading = reading(request.session(), group, queue);
            synchronized (reading) {
                reading.follow(progress(group, queue));
            }
        }
        long offset = queue == null ? NONE : committed(group, queue);
        boolean startsAtZero = (queue == null || queue.min() == 0)
                && !frame.text("setZeroIfNotFound", "").equals("false");
        if (offset == NONE && !startsAtZero) {
            throw new Refusal(AnswerCode.NOT_FOUND, "The group has no offset in that queue");
        }
        return Frame.success("offset", Math.max(0, offset));
    }

    Frame store(Request request) {
        Frame frame = request.frame();
        String group = Checks.name("group", frame.text("consumerGroup"));
        request.caller().checkConsume(group, frame.text("topic"));
        request.session().checkNotRefused(group);
        QueueState queue = routes.findQueue(frame);
        if (queue != null) {
            Reading reading = reading(request.session(), group, queue);
            long offset = frame.number("commitOffset");
            synchronized (reading) {
                reading.follow(progress(group, queue));
                if (!reading.moved && offset >= reading.floor) {
                    reading.floor = 0;
                    write(reading, queue, offset);
                } else if (reading.moved && offset == committed(group, queue)) {
                    // A 4.x client has now dropped the queue, and would not take it again for up to 20 seconds.
                    request.session().rebalance(group);
                }
            }
            if (!frame.isOneWay()) {
                store.forceIfSync();
            }
        }
        return Frame.success();
    }

    /**
     * Hears of a new pull.
     *
     * @param reported the offset that the client wants stored, or {@link #NONE}
     * @param push whether the client reports its offset with every pull, unless that is 0
     */
    void pulled(ClientSession session, String group, QueueState queue, long from, long reported, boolean push) {
        Progress progress = progress(group, queue);
        if (progress == null && reported == NONE) {
            return;
        }
        Reading reading = reading(session, group, queue);
        synchronized (reading) {
            reading.session = session;
            reading.follow(progress);
            long committed = committed(group, queue);
            reading.moved &= from != committed || ((push || reported != NONE) && Math.max(0, reported) != committed);
            reading.floor = reading.moved ? reading.floor : Math.min(reading.floor, from);
            if (from != reading.pulledFrom) {
                reading.pulledFrom = from;
                reading.activeNanos = store.runner().nanos();
            }
            if (!reading.moved && (reported != NONE || committed == NONE)) {
                write(reading, queue, reported != NONE ? reported : from);
            }
        }
    }

    /**
     * Returns the offset that a reset has moved a group to, if its client does not know yet; and otherwise {@link #NONE}.
     *
     * @param push whether the client is sure to start again from there. Any other is told once
     */
    long movedTo(String group, QueueState queue, boolean push) {
        Reading reading = readings.get(key(group, queue));
        if (reading == null) {
            return NONE;
        }
        synchronized (reading) {
            reading.follow(progress(group, queue));
            long offset = reading.moved ? committed(group, queue) : NONE;
            reading.moved &= push;
            return offset;
        }
    }

    /**
     * Returns how long a push consumer's pull should wait at most. Its client reports offsets with each pull, and otherwise only every five
     * seconds. So while it has unfinished messages, its pulls end early, at intervals that grow from 5 ms to a second.
     */
    long longestWaitNanos(String group, QueueState queue, long from) {
        Reading reading = readings.get(key(group, queue));
        if (reading == null || committed(group, queue) >= from) {
            return Long.MAX_VALUE;
        }
        synchronized (reading) {
            long quiet = store.runner().nanos() - reading.activeNanos;
            return Math.max(SHORTEST_WAIT_NANOS, Math.min(quiet, LONGEST_WAIT_NANOS));
        }
    }

    private void write(Reading reading, QueueState queue, long reported) {
        long offset = Math.max(reported, queue.min());
        // An offset past the end is from before a power cut, or from an earlier topic of this name.
        if (reported < 0 || offset > queue.visibleEnd() || offset == committed(reading.group, queue)) {
            return;
        }
        consumers.withoutOwnMembers(reading.group, () -> {
            boolean wasReset = store.write(
                    WriteKind.FINISH,
                    batch -> !queue.topic.isDeleted()
                            && !reading.isStale(progress(reading.group, queue))
                            && Records.commit(batch, store.state(), reading.group, queue, offset));
            reading.epoch += wasReset ? 1 : 0;
        });
        reading.activeNanos = store.runner().nanos();
        Progress progress = progress(reading.group, queue);
        if (progress != null) {
            unchosen.remove(progress);
        }
    }

    /** Forgets what a connection was reading, but only once its client has had time to connect again and hear of a reset. */
    void disconnected(ClientSession session) {
        if (readings.values().stream().anyMatch(reading -> reading.session == session)) {
            alarms.after(RETURN_NANOS, () -> forget(session, group -> true));
        }
    }

    /** Forgets what a client was reading for some groups. */
    void forget(ClientSession session, Predicate<String> groups) {
        readings.values().removeIf(reading -> reading.session == session && groups.test(reading.group));
    }
}
