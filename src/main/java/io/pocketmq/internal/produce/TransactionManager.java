package io.pocketmq.internal.produce;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.payload.Fingerprint;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.Transactions;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.QueueSelector;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Prepares and decides transactions. A decision and all that follows from it are one batch. Thread-safe. */
public final class TransactionManager {
    private static final int ID_BYTES = 1024;

    private record Pending(
            String group, String transactionId, Instant preparedAt, List<MessageId> ids, List<Message> messages)
            implements PendingTransaction {}

    final CheckBack checkBack;

    private final Store store;
    private final Transactions transactions;
    private final HeldLookup lookup;
    private final Topics topics;
    private final MessageStager stager;

    public TransactionManager(Store store, Topics topics, MessageStager stager) {
        this.store = store;
        this.transactions = store.state().transactions;
        this.lookup = new HeldLookup(store);
        this.topics = topics;
        this.stager = stager;
        this.checkBack = new CheckBack(store, this);
        store.locked(transactions::pending).forEach(checkBack::adopt);
    }

    private static Transactions.Name name(String group, String id) {
        Checks.between(
                "length of the transaction id in bytes",
                Checks.utf8("transaction id", Checks.present("transaction id", id)).length,
                1,
                ID_BYTES);
        return new Transactions.Name(Checks.name("group", group), id);
    }

    /** Without a selector, the messages' keys choose their queues. */
    Transaction prepare(String group, String id, List<Message> given, @Nullable QueueSelector selector) {
        return prepare(group, id, given, selector, null);
    }

    /** Prepares what a handler sends because of a message. */
    public Transaction prepareAfter(StoredMessage cause, String group, String id, List<Message> given) {
        return prepare(group, id, given, null, cause);
    }

    private Transaction prepare(
            String group,
            String id,
            List<Message> given,
            @Nullable QueueSelector selector,
            @Nullable StoredMessage cause) {
        int hops = cause == null ? 0 : ApiAccess.hops(cause) + 1;
        WriteKind kind = cause == null ? WriteKind.SEND : WriteKind.forward(hops);
        Transactions.Name name = name(group, id);
        List<Message> messages = stager.checkAll(given);
        Checks.between("number of messages in the transaction", messages.size(), 1, Integer.MAX_VALUE);
        Transactions.Entry entry = stager.write(kind, messages, selector, (batch, routed) -> {
            if (transactions.find(name) != null) {
                throw new IllegalStateException("Transaction " + name + " is already prepared, and is not yet decided");
            }
            int newIds = 0;
            for (MessageStager.Routed one : routed) {
                Topic topic = topics.require(one.message().topic());
                Payload payload = ApiAccess.payload(one.message());
                Fingerprint sent = payload.fingerprint();
                newIds += sent != null && stager.ids().find(topic, sent) == null ? 1 : 0;
                Hold hold = new Hold(
                        0, HeldState.PREPARED, 0, one.route(), false, 0, MessageStager.timing(one.message()), 0, "");
                batch.held(topic.id, one.pinned(), hops, 0, 0, hold, payload);
            }
            if (cause == null) {
                stager.checkHeldRoom(batch, messages.size());
            } else {
                // As for a handler's plain sends. The others are held only until their handler ends.
                stager.checkHandlersTimers(
                        messages.stream().filter(stager::isDelayed).count());
                Topic source = store.state().topic(cause.topic());
                batch.setSource(source == null ? 0 : source.id, 1);
            }
            Records.prepare(batch, name);
            if (newIds > 0) {
                stager.ids().checkRoom(batch, newIds);
            }
            store.commit();
            return Objects.requireNonNull(transactions.find(name));
        });
        try {
            store.force(entry.ids.get(0) + 1);
            return new Handle(entry);
        } catch (OutOfMemoryError e) {
            checkBack.adopt(entry);
            throw e;
        }
    }

    /** Makes a decision, or checks it against the one that stands. */
    void decide(Transactions.Entry entry, TransactionState wanted) {
        boolean commit = wanted == TransactionState.COMMIT;
        Instant now = stager.now();
        StagedSends written = store.write(commit ? WriteKind.HOLD : WriteKind.FINISH, batch -> {
            StagedSends sends = stager.begin(batch, now);
            if (entry.decision() == TransactionState.UNKNOWN) {
                for (long id : entry.ids) {
                    int slot = store.state().held.find(id);
                    if (slot >= 0 && commit) {
                        sends.commit(store.held().read(slot));
                    } else if (slot >= 0) {
                        Records.retire(batch, id);
                    }
                }
                Records.decide(batch, entry.name, commit);
            }
            return sends;
        });
        written.countDuplicates();
        checkBack.forget(entry);
        store.forceIfSync();
        checkAgrees(entry.name, entry.decision(), wanted);
    }

    private static void checkAgrees(Transactions.Name name, TransactionState made, TransactionState wanted) {
        if (made != wanted) {
            throw new IllegalStateException("Transaction " + name + " was already "
                    + (made == TransactionState.COMMIT ? "committed" : "rolled back")
                    + ", and the first decision stands");
        }
    }

    /** Makes an operator's decision. */
    public void resolve(String group, String id, TransactionState wanted) {
        Transactions.Name name = name(group, id);
        if (Checks.present("decision", wanted) == TransactionState.UNKNOWN) {
            throw new IllegalArgumentException("The decision is UNKNOWN, but must be COMMIT or ROLLBACK");
        }
        Transactions.Entry entry = store.<Transactions.@Nullable Entry>locked(() -> transactions.find(name));
        if (entry != null) {
            decide(entry, wanted);
        } else {
            TransactionState made = store.readDurably(() -> transactions.decisionOf(name));
            if (made == TransactionState.UNKNOWN) {
                throw new IllegalArgumentException("There is no undecided transaction " + name);
            }
            checkAgrees(name, made, wanted);
        }
        store.flush();
    }

    public List<PendingTransaction> pending() {
        List<PendingTransaction> pending = new ArrayList<>();
        for (Transactions.Entry entry : store.locked(transactions::pending)) {
            PendingTransaction described = describe(entry);
            if (entry.decision() == TransactionState.UNKNOWN) {
                pending.add(described);
            }
        }
        store.forceIfSync();
        return List.copyOf(pending);
    }

    /** Returns a transaction, unless it is decided or unknown. */
    public @Nullable PendingTransaction pending(String group, String id) {
        Transactions.Name name = name(group, id);
        Transactions.Entry entry = store.<Transactions.@Nullable Entry>locked(() -> transactions.find(name));
        PendingTransaction described = entry == null ? null : describe(entry);
        return entry != null && entry.decision() == TransactionState.UNKNOWN ? described : null;
    }

    public boolean isUndecided(String group, String id) {
        Transactions.Name name = name(group, id);
        Transactions.Entry entry = store.<Transactions.@Nullable Entry>locked(() -> transactions.find(name));
        return entry != null && entry.decision() == TransactionState.UNKNOWN;
    }

    /** Reads a transaction's messages. They are all there only if it is still undecided afterwards. */
    PendingTransaction describe(Transactions.Entry entry) {
        List<MessageId> ids = new ArrayList<>();
        List<Message> messages = new ArrayList<>();
        for (long id : entry.ids) {
            HeldLookup.Held held = lookup.read(id);
            if (held != null) {
                StoredMessage stored = held.message();
                Message.Builder message = MessageStager.like(stored);
                long timing = held.hold().due();
                ids.add(stored.id());
                messages.add((timing > 0
                                ? message.deliverAt(Instant.ofEpochMilli(timing))
                                : message.delay(Duration.ofMillis(-timing)))
                        .build());
            }
        }
        return new Pending(
                entry.name.group(),
                entry.name.id(),
                Instant.ofEpochMilli(entry.preparedAt),
                List.copyOf(ids),
                List.copyOf(messages));
    }

    private final class Handle implements Transaction {
        private final Transactions.Entry entry;

        Handle(Transactions.Entry entry) {
            this.entry = entry;
        }

        @Override
        public List<MessageId> ids() {
            return entry.ids.stream().map(id -> ApiAccess.id(store.id(), id)).toList();
        }

        @Override
        public void commit() {
            decide(entry, TransactionState.COMMIT);
        }

        @Override
        public void rollback() {
            decide(entry, TransactionState.ROLLBACK);
        }

        @Override
        public void close() {
            checkBack.adopt(entry);
        }
    }
}
