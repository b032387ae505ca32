package io.pocketmq.internal.endpoint;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.remoting.Alarms;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.StoredMessage;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Serves pulls. One that finds nothing waits, on no thread, until a message enters its queue, the store's state changes or its time is up.
 * It is then served afresh by its own connection's pusher thread. Thread-safe.
 */
final class Pulls {
    /** Of all clients together. One client may have a quarter of them. */
    static final int MAX_WAITING = 65_536;

    private static final int STORES_OFFSET = 1;
    private static final int MAY_WAIT = 2;
    private static final int HAS_FILTER = 4;

    private static final int MAX_MESSAGES = 1024;
    private static final long MAX_BYTES = 1 << 20;
    private static final long MAX_WAIT_MILLIS = 60_000;

    /** How many offsets one pull looks at, so that a filter which passes little does not hold up its connection. */
    private static final int MAX_SCANNED = 50_000;

    /** Bounds the requests that one client's waiting pulls keep alive. A usual one has about 500 characters. */
    private static final int WEIGHT_CHARACTERS = 1024;

    private final Store store;
    private final Routes routes;
    private final ClientGroups groups;
    private final GroupOffsets offsets;
    private final QueueLocks locks;
    private final Gatekeeper gatekeeper;
    private final Refusals refusals;
    private final Alarms alarms;

    private final Set<Waiting> waiting = ConcurrentHashMap.newKeySet();
    private final Map<ClientSession, Integer> weights = new ConcurrentHashMap<>();
    private final LongAdder delivered = new LongAdder();
    private volatile boolean stopped;

    Pulls(
            Store store,
            Routes routes,
            ClientGroups groups,
            GroupOffsets offsets,
            QueueLocks locks,
            Gatekeeper gatekeeper,
            Refusals refusals,
            Alarms alarms) {
        this.store = store;
        this.routes = routes;
        this.groups = groups;
        this.offsets = offsets;
        this.locks = locks;
        this.gatekeeper = gatekeeper;
        this.refusals = refusals;
        this.alarms = alarms;
    }

    /** Returns how many messages pulls have been given. */
    long delivered() {
        return delivered.sum();
    }

    /** Returns the answer, or null if the pull waits. */
    @Nullable
    Frame pull(Request request) {
        Frame frame = request.frame();
        String name = frame.text("consumerGroup");
        long from = Checks.between("offset", frame.number("queueOffset"), 0, Long.MAX_VALUE);
        int flags = frame.integer("sysFlag", 0);
        QueueState queue = admit(request);
        request.session().markConsumer();
        ClientGroup group = groups.find(name);
        if (group != null) {
            group.notePull(request.session(), queue.name);
        }
        locks.pulled(request.session(), name, queue.name);
        if (!isBroadcast(name)) {
            long reported = (flags & STORES_OFFSET) != 0 ? frame.number("commitOffset") : GroupOffsets.NONE;
            offsets.pulled(request.session(), name, queue, from, reported, isPush(frame));
        }
        Frame answer = read(frame, queue);
        if (answer.code() != AnswerCode.NOTHING_NEW || (flags & MAY_WAIT) == 0) {
            return answer;
        }
        long nanos = TimeUnit.MILLISECONDS.toNanos(Math.min(frame.number("suspendTimeoutMillis", 0), MAX_WAIT_MILLIS));
        new Waiting(request, queue)
                .begin(isPush(frame) ? Math.min(nanos, offsets.longestWaitNanos(name, queue, from)) : nanos);
        return null;
    }

    /** Returns the queue of a pull that may read it. */
    private QueueState admit(Request request) {
        if (stopped) {
            throw new Refusal(AnswerCode.CLOSING, "The endpoint is closing");
        }
        Frame frame = request.frame();
        String group = frame.text("consumerGroup");
        request.caller().checkConsume(group, frame.text("topic"));
        groups.checkMayConsume(request.session(), group);
        QueueState queue = routes.findQueue(frame);
        if (queue == null) {
            throw new UnknownTopicException("Topic " + frame.text("topic") + " does not exist yet");
        }
        return queue;
    }

    private boolean isBroadcast(String name) {
        ClientGroup group = groups.find(name);
        return group != null && group.subscription().broadcast();
    }

    private boolean isPush(Frame pull) {
        ClientGroup group = groups.find(pull.text("consumerGroup"));
        return group != null ? group.subscription().push() : (pull.integer("sysFlag", 0) & HAS_FILTER) == 0;
    }

    /** Does what {@link #readOrRefuse} does, and lets the group's report say why it gets nothing. */
    private Frame read(Frame pull, QueueState queue) {
        ClientGroup group = groups.find(pull.text("consumerGroup"));
        String trouble = null;
        try {
            return readOrRefuse(pull, queue);
        } catch (PocketMQException e) {
            trouble = e.getMessage();
            throw e;
        } finally {
            if (group != null) {
                group.noteTrouble(queue.name, trouble);
            }
        }
    }

    private Frame readOrRefuse(Frame pull, QueueState queue) {
        String name = pull.text("consumerGroup");
        Group stored = store.state().group(name);
        GroupConfig config = stored == null ? GroupConfig.DEFAULTS : stored.config();
        boolean broadcast = isBroadcast(name);
        Topics.checkReadable(queue.topic);
        if (!config.consumeEnabled() || (broadcast && !config.broadcastAllowed())) {
            throw new NotPermittedException("An operator has switched "
                    + (config.consumeEnabled() ? "broadcast off for group " : "off group ") + name);
        }
        long from = pull.number("queueOffset");
        long end = queue.visibleEnd();
        long moved = broadcast ? GroupOffsets.NONE : offsets.movedTo(name, queue, isPush(pull));
        if (moved != GroupOffsets.NONE) {
            return answer(AnswerCode.OFFSET_MOVED, queue, moved);
        } else if (from > end) {
            return answer(
                    AnswerCode.OFFSET_MOVED,
                    queue,
                    Math.max(queue.min(), broadcast ? 0 : offsets.committed(name, queue)));
        } else if (from == end) {
            return answer(AnswerCode.NOTHING_NEW, queue, from);
        }
        // A real broker says that the offset has moved if retention has passed it, which costs a 4.x client half a
        // minute.
        long first = Math.min(end, Math.max(from, queue.min()));
        QueueReader.Slice slice = store.reader()
                .read(
                        queue,
                        first,
                        Math.min(end, first + MAX_SCANNED),
                        filter(pull, config),
                        Math.max(1, Math.min(pull.integer("maxMsgNums"), MAX_MESSAGES)),
                        Math.max(1, Math.min(pull.number("maxMsgBytes", MAX_BYTES), MAX_BYTES)));
        return deliver(slice, queue);
    }

    /** A push consumer's filter is in its heartbeat. After a restart, the stored one serves until that comes. */
    private MessageFilter filter(Frame pull, GroupConfig stored) {
        if ((pull.integer("sysFlag", 0) & HAS_FILTER) != 0) {
            return ClientSubscription.filter(
                    pull.text("expressionType", ClientSubscription.TAG), pull.text("subscription", "*"));
        }
        String topic = pull.text("topic");
        ClientGroup group = groups.find(pull.text("consumerGroup"));
        MessageFilter filter = (group != null ? group.subscription().topics() : stored.topics()).get(topic);
        if (filter == null) {
            throw new Refusal(
                    AnswerCode.NO_SUBSCRIPTION,
                    "Group " + pull.text("consumerGroup") + " has not subscribed to topic " + topic
                            + " in a heartbeat yet");
        }
        return filter;
    }

    private Frame deliver(QueueReader.Slice slice, QueueState queue) {
        MessageRecords records = new MessageRecords(routes.port());
        long next = slice.nextOffset();
        for (StoredMessage message : slice.messages()) {
            if (TimeToLive.hasExpired(store, queue.topic, message)) {
                continue;
            } else if (Routes.add(records, message)) {
                delivered.increment();
                continue;
            } else if (records.isEmpty()) {
                throw new PocketMQException(
                        "The message at " + queue.name + "@" + message.offset() + " has " + message.bodyLength()
                                + " bytes, and a RocketMQ client takes under 16 MiB. Reset the group's offset past it");
            }
            next = message.offset();
            break;
        }
        return answer(records.isEmpty() ? AnswerCode.PULL_AGAIN : AnswerCode.SUCCESS, queue, next)
                .withBody(records.bytes());
    }

    private static Frame answer(int code, QueueState queue, long next) {
        return Frame.of(
                code,
                "nextBeginOffset",
                next,
                "minOffset",
                queue.min(),
                "maxOffset",
                queue.visibleEnd(),
                "suggestWhichBrokerId",
                0);
    }

    /** Has every waiting pull look again, since a topic, a group or an account has changed. */
    void wakeAll() {
        waiting.forEach(Waiting::run);
    }

    /** Refuses the waiting pulls, and all later ones. */
    void stop() {
        stopped = true;
        wakeAll();
    }

    /** Ends a client's waiting pulls for some groups, with nothing. */
    void cancel(ClientSession session, Predicate<String> which) {
        for (Waiting pull : waiting) {
            if (pull.session == session && which.test(pull.frame.text("consumerGroup")) && pull.end()) {
                session.link()
                        .answer(
                                pull.frame,
                                answer(AnswerCode.NOTHING_NEW, pull.queue, pull.frame.number("queueOffset")));
            }
        }
    }

    /** A waiting pull. Running it wakes it, which takes no lock and never waits. */
    private final class Waiting implements Runnable {
        private final Frame frame;
        private final ClientSession session;
        private final QueueState queue;
        private final int weight;
        private final AtomicBoolean woken = new AtomicBoolean();
        private volatile Alarms.@Nullable Alarm alarm;

        Waiting(Request request, QueueState queue) {
            this.frame = request.frame().withBody(new byte[0]);
            this.session = request.session();
            this.queue = queue;
            int characters = frame.fields().entrySet().stream()
                    .mapToInt(
                            field -> field.getKey().length() + field.getValue().length() + 16)
                    .sum();
            this.weight = 1 + (characters + frame.remark().length()) / WEIGHT_CHARACTERS;
        }

        /** Starts to wait, on the connection's reader thread. */
        void begin(long nanos) {
            int ofAll = weights.values().stream().mapToInt(Integer::intValue).sum();
            if (ofAll + weight > MAX_WAITING || weights.getOrDefault(session, 0) + weight > MAX_WAITING / 4) {
                throw new Refusal(
                        AnswerCode.BUSY,
                        "Too many pulls are waiting: the limit is " + MAX_WAITING / 4 + " for a connection, and "
                                + MAX_WAITING + " in all");
            }
            synchronized (this) {
                weights.merge(session, weight, Integer::sum);
                waiting.add(this);
                queue.watchers(store.runner()).add(this);
                alarm = alarms.after(nanos, () -> session.link().post(() -> look(true)));
            }
            // Something may have changed since the pull looked.
            run();
        }

        @Override
        public void run() {
            if (!woken.get() && woken.compareAndSet(false, true)) {
                session.link().post(() -> look(false));
            }
        }

        private void look(boolean last) {
            woken.set(false);
            if (!waiting.contains(this)) {
                return;
            }
            Frame answer;
            try {
                QueueState now = admit(new Request(frame, session, gatekeeper.identify(frame, session.link())));
                answer = read(frame, now);
                if (answer.code() == AnswerCode.NOTHING_NEW && !last && !queue.topic.isDeleted()) {
                    return;
                }
            } catch (RuntimeException e) {
                answer = Refusals.answer(refusals.of(frame, e));
            }
            if (end()) {
                session.link().answer(frame, answer);
            }
        }

        /** Stops waiting, and returns false if that has been done before. */
        synchronized boolean end() {
            if (!waiting.remove(this)) {
                return false;
            }
            queue.watchers(store.runner()).remove(this);
            weights.computeIfPresent(session, (same, sum) -> sum == weight ? null : sum - weight);
            Alarms.Alarm set = alarm;
            if (set != null) {
                set.cancel();
            }
            return true;
        }
    }
}
