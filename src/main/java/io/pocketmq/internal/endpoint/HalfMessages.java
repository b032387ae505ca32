package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.remoting.Alarms;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Envelope;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.LoopbackServer;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.remoting.SendRequest;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Serves transactions. RocketMQ calls a prepared message a half message, and has one in each transaction. Thread-safe.
 *
 * <p>The engine's check-back wants an answer from its call, where a client answers later with a request of its own. So this class keeps
 * its own list of what is undecided, and asks the clients itself.
 */
final class HalfMessages {
    private static final int COMMIT = 8;
    private static final int ROLL_BACK = 12;

    /** A real broker gives up after this many checks. Here they go on, once a minute. */
    private static final int QUICK_CHECKS = 15;

    private static final long QUICK_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long SLOW_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** An undecided transaction. Its own lock guards what changes. */
    private static final class Half {
        final String group;
        final String id;
        final String topic;
        final MessageId message;
        int checks;

        Alarms.@Nullable Alarm alarm;

        Half(String group, String id, String topic, MessageId message) {
            this.group = group;
            this.id = id;
            this.topic = topic;
            this.message = message;
        }
    }

    private final Store store;
    private final Producer producer;
    private final TransactionManager transactions;
    private final Gatekeeper gatekeeper;
    private final Collection<ClientSession> sessions;
    private final Alarms alarms;
    private final int port;
    private final long firstCheckNanos;

    /** By the log position of the message, which is how clients name one. */
    private final Map<Long, Half> undecided = new ConcurrentHashMap<>();

    HalfMessages(
            EngineParts engine,
            EndpointSettings settings,
            Gatekeeper gatekeeper,
            Collection<ClientSession> sessions,
            LoopbackServer server) {
        this.store = engine.store();
        this.producer = engine.producer();
        this.transactions = engine.transactions();
        this.gatekeeper = gatekeeper;
        this.sessions = sessions;
        this.alarms = server.alarms();
        this.port = server.port();
        this.firstCheckNanos = settings.checkBackAfter().toNanos();
    }

    /** Takes up what clients left undecided with an earlier endpoint. */
    void adoptStored() {
        for (PendingTransaction pending : transactions.pending()) {
            List<Message> messages = pending.messages();
            if (messages.size() == 1
                    && Envelope.of(messages.get(0)) != null
                    && pending.group().equals(messages.get(0).property("PGROUP"))) {
                long age = Math.max(
                        0, store.runner().millis() - pending.preparedAt().toEpochMilli());
                Half half = new Half(
                        pending.group(),
                        pending.transactionId(),
                        messages.get(0).topic(),
                        pending.ids().get(0));
                watch(half, Math.max(0, firstCheckNanos - TimeUnit.MILLISECONDS.toNanos(age)));
            }
        }
    }

    MessageId prepare(Request request, SendRequest send, ClientMessage message, int queue) {
        String group = send.producerGroup();
        message.properties().put("PGROUP", group);
        long immuneSeconds = message.number("CHECK_IMMUNITY_TIME_IN_SECONDS").orElse(-1);
        String uniqueId = message.properties().getOrDefault(PropertyText.UNIQUE_ID, "half");
        // A client that sends one message object twice gives both the same id.
        String id = transactions.pending(group, uniqueId) == null ? uniqueId : uniqueId + "-" + store.logEnd();
        request.session().addProducer(group, request.frame());
        // It is not closed, since that would hand it to the engine's check-back.
        Transaction prepared = producer.prepare(
                group, id, List.of(message.toBuilder(send.topic()).build()), (one, count) -> queue);
        Half half = new Half(group, id, send.topic(), prepared.ids().get(0));
        watch(
                half,
                immuneSeconds < 0
                        ? firstCheckNanos
                        : TimeUnit.SECONDS.toNanos(Math.min(immuneSeconds, Checks.DELAY_MILLIS / 1000)));
        return half.message;
    }

    private void watch(Half half, long nanos) {
        undecided.put(ApiAccess.position(half.message), half);
        checkIn(half, nanos);
    }

    private void checkIn(Half half, long nanos) {
        synchronized (half) {
            if (half.alarm != null) {
                half.alarm.cancel();
            }
            half.alarm = undecided.containsKey(ApiAccess.position(half.message))
                    ? alarms.after(nanos, () -> check(half))
                    : null;
        }
    }

    private void forget(Half half) {
        undecided.remove(ApiAccess.position(half.message));
        checkIn(half, 0);
    }

    /** Returns the stored transaction, or null if it has been decided, as an operator may have done. */
    private @Nullable PendingTransaction stored(Half half) {
        PendingTransaction pending = transactions.pending(half.group, half.id);
        if (pending == null || !pending.ids().contains(half.message)) {
            forget(half);
            return null;
        }
        return pending;
    }

    Frame end(Request request) {
        Frame frame = request.frame();
        Half half = undecided.get(frame.number("commitLogOffset"));
        if (half == null) {
            // A check and the sender's own decision can cross, and the first stands.
            throw new Refusal(AnswerCode.NOT_FOUND, "No undecided transaction has that offset");
        }
        request.caller().checkSend(half.topic);
        if (!half.group.equals(frame.text("producerGroup"))) {
            throw new IllegalArgumentException("The transaction belongs to producer group " + half.group);
        }
        int decision = frame.integer("commitOrRollback");
        if (decision == COMMIT || decision == ROLL_BACK) {
            if (stored(half) != null) {
                transactions.resolve(
                        half.group, half.id, decision == COMMIT ? TransactionState.COMMIT : TransactionState.ROLLBACK);
                forget(half);
            }
        } else if (!frame.isTrue("fromTransactionCheck")) {
            PendingTransaction pending = stored(half);
            // The local transaction has returned, so a check can no longer come in the middle of it.
            if (pending != null && pending.messages().get(0).property("CHECK_IMMUNITY_TIME_IN_SECONDS") == null) {
                checkIn(half, Math.min(firstCheckNanos, QUICK_NANOS));
            }
        }
        return Frame.success();
    }

    /** Asks one of the group's producers, a different one each time. */
    private void check(Half half) {
        if (!transactions.isUndecided(half.group, half.id)) {
            forget(half);
            return;
        }
        List<ClientSession> producers = sessions.stream()
                .filter(session -> session.isProducerOf(half.group))
                .toList();
        int checks;
        synchronized (half) {
            checks = producers.isEmpty() ? half.checks : ++half.checks;
        }
        checkIn(
                half,
                checks >= QUICK_CHECKS
                        ? SLOW_NANOS
                        : producers.isEmpty() ? QUICK_NANOS : Math.min(firstCheckNanos, QUICK_NANOS));
        if (!producers.isEmpty()) {
            ClientSession session = producers.get(checks % producers.size());
            session.link().offer(0, () -> ask(session, half, checks));
        }
    }

    private void ask(ClientSession session, Half half, int checks) {
        PendingTransaction pending = stored(half);
        if (pending == null || !maySee(session, half.topic)) {
            return;
        }
        long position = ApiAccess.position(half.message);
        long preparedAt = pending.preparedAt().toEpochMilli();
        ClientMessage message = Routes.show(pending.messages().get(0), half.message, preparedAt);

        message.properties().put("TRANSACTION_CHECK_TIMES", Integer.toString(checks));
        String uniqueId = message.properties().getOrDefault(PropertyText.UNIQUE_ID, half.id);
        MessageRecords records = new MessageRecords(port);
        if (records.add(
                message,
                new MessageQueue(half.topic, Math.max(0, message.envelope().queue())),
                0,
                position,
                preparedAt)) {
            session.link()
                    .tell(Frame.of(RequestCode.CHECK_TRANSACTION, "topic", half.topic, "bname", Routes.BROKER)
                            .with("tranStateTableOffset", 0, "commitLogOffset", position)
                            .with("msgId", uniqueId, "transactionId", uniqueId)
                            .with("offsetMsgId", MessageRecords.offsetId(port, position))
                            .withBody(records.bytes()));
        }
    }

    /** Any client can say that it is of a producer group, so it is shown only what it could have sent. */
    private boolean maySee(ClientSession session, String topic) {
        try {
            gatekeeper
                    .identify(Objects.requireNonNull(session.credentials()), session.link())
                    .checkSend(topic);
            return true;
        } catch (Refusal e) {
            return false;
        }
    }
}
