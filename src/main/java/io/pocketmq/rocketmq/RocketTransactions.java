package io.pocketmq.rocketmq;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionChecker;
import io.pocketmq.producer.TransactionState;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.header.EndTransactionRequestHeader;
import org.jspecify.annotations.Nullable;

/**
 * Transactions as RocketMQ's half messages. The client's own call wraps the local transaction in a callback and sends
 * the decision without waiting for an answer, so the two steps are made here instead. Thread-safe.
 */
final class RocketTransactions implements AutoCloseable {
    private static final LazyLogger LOG = new LazyLogger(RocketTransactions.class);
    private static final String TRANSACTION_ID = "__POCKETMQ_TRANSACTION";

    /** The broker can ask about a transaction shortly after its decision, and must then get the same answer. */
    private static final int REMEMBERED = 4096;

    private final RocketConnection connection;
    private final Map<String, TransactionMQProducer> producers = new HashMap<>();
    private final Map<String, TransactionChecker> checkers = new ConcurrentHashMap<>();
    private final Map<Name, Half> open = new ConcurrentHashMap<>();
    private final Map<MessageId, Half> recent = new LinkedHashMap<>();
    private volatile boolean closed;

    private record Name(String group, String transactionId) {}

    private record Pending(
            String group, String transactionId, Instant preparedAt, List<MessageId> ids, List<Message> messages)
            implements PendingTransaction {}

    RocketTransactions(RocketConnection connection) {
        this.connection = connection;
    }

    Transaction prepare(String group, String transactionId, MessageExt wire, MessageQueue queue) {
        join(group);
        Half half = new Half(new Name(group, transactionId), RocketMessages.id(wire), queue);
        if (open.putIfAbsent(half.name, half) != null) {
            throw new IllegalStateException(
                    "Group " + group + " already has an undecided transaction " + Checks.quote(transactionId));
        }
        RocketMessages.put(wire, TRANSACTION_ID, transactionId);
        RocketMessages.put(wire, MessageConst.PROPERTY_TRANSACTION_PREPARED, "true");
        RocketMessages.put(wire, MessageConst.PROPERTY_PRODUCER_GROUP, group);
        try {
            half.sent = connection.send(wire, queue);
        } catch (RuntimeException e) {
            open.remove(half.name);
            throw e;
        }
        return half;
    }

    void setChecker(String group, TransactionChecker checker) {
        ContextLoader loader = ContextLoader.ofCaller();
        checkers.put(group, pending -> {
            ContextLoader previous = loader.install();
            try {
                return checker.check(pending);
            } finally {
                previous.install();
            }
        });
        join(group);
        connection.announce(connection.instance());
    }

    /** Becomes a producer of the group, which is whom the broker asks. */
    private synchronized void join(String group) {
        ensureOpen();
        if (!producers.containsKey(group)) {
            TransactionMQProducer producer =
                    new TransactionMQProducer(group, connection.settings().hook());
            producer.setTransactionListener(new CheckBack(group));
            connection.start(producer);
            producers.put(group, producer);
        }
    }

    private TransactionState check(String group, MessageExt wire) throws Exception {
        MessageId id = RocketMessages.id(wire);
        String transactionId = Objects.requireNonNullElse(wire.getProperty(TRANSACTION_ID), id.toString());
        Half holder = open.get(new Name(group, transactionId));
        if (holder != null && holder.id.equals(id)) {
            return TransactionState.UNKNOWN;
        }
        Half half;
        synchronized (recent) {
            half = recent.get(id);
        }
        TransactionState state = half == null ? TransactionState.UNKNOWN : half.decision.get();
        TransactionChecker checker = checkers.get(group);
        if (state != TransactionState.UNKNOWN || checker == null) {
            return Objects.requireNonNull(state);
        }
        Instant preparedAt = Instant.ofEpochMilli(wire.getBornTimestamp());
        state = Objects.requireNonNullElse(
                checker.check(new Pending(
                        group, transactionId, preparedAt, List.of(id), List.of(RocketMessages.content(wire)))),
                TransactionState.UNKNOWN);
        return half == null ? state : half.propose(state);
    }

    private void ensureOpen() {
        if (closed) {
            throw RocketBroker.closedError();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        producers.values().forEach(TransactionMQProducer::shutdown);
        producers.clear();
    }

    private final class CheckBack implements TransactionListener {
        private final String group;

        CheckBack(String group) {
            this.group = group;
        }

        @Override
        public LocalTransactionState executeLocalTransaction(
                org.apache.rocketmq.common.message.Message message, Object argument) {
            throw new IllegalStateException("Half messages are sent by prepare, not by the client's own call");
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt wire) {
            try {
                return switch (check(group, wire)) {
                    case COMMIT -> LocalTransactionState.COMMIT_MESSAGE;
                    case ROLLBACK -> LocalTransactionState.ROLLBACK_MESSAGE;
                    case UNKNOWN -> LocalTransactionState.UNKNOW;
                };
            } catch (Exception e) {
                LOG.warn(
                        "The checker of group {} failed on message {}; it will be asked again",
                        group,
                        RocketMessages.id(wire),
                        e);
                return LocalTransactionState.UNKNOW;
            }
        }
    }

    private final class Half implements Transaction {
        final Name name;
        final MessageId id;
        final AtomicReference<TransactionState> decision = new AtomicReference<>(TransactionState.UNKNOWN);
        volatile @Nullable SendResult sent;
        private final MessageQueue queue;
        private boolean confirmed;

        Half(Name name, MessageId id, MessageQueue queue) {
            this.name = name;
            this.id = id;
            this.queue = queue;
        }

        /** Returns the decision that stands, which is this one if it is the first. */
        TransactionState propose(TransactionState state) {
            decision.compareAndSet(TransactionState.UNKNOWN, state);
            return Objects.requireNonNull(decision.get());
        }

        @Override
        public List<MessageId> ids() {
            return List.of(id);
        }

        @Override
        public void commit() {
            decide(TransactionState.COMMIT, MessageSysFlag.TRANSACTION_COMMIT_TYPE);
        }

        @Override
        public void rollback() {
            decide(TransactionState.ROLLBACK, MessageSysFlag.TRANSACTION_ROLLBACK_TYPE);
        }

        private synchronized void decide(TransactionState wanted, int flag) {
            ensureOpen();
            TransactionState standing = propose(wanted);
            if (standing != wanted) {
                throw new IllegalStateException("Transaction " + Checks.quote(name.transactionId()) + " was already "
                        + (standing == TransactionState.COMMIT ? "committed" : "rolled back"));
            }
            try {
                confirmed = confirmed
                        || Remote.write("end transaction " + Checks.quote(name.transactionId()), () -> tell(flag));
            } finally {
                close();
            }
        }

        private boolean tell(int flag) throws RemotingException, MQBrokerException, InterruptedException {
            SendResult half = Objects.requireNonNull(sent);
            EndTransactionRequestHeader header = new EndTransactionRequestHeader();
            header.setTopic(queue.getTopic());
            header.setBrokerName(queue.getBrokerName());
            header.setProducerGroup(name.group());
            header.setMsgId(half.getMsgId());
            header.setTransactionId(half.getTransactionId());
            header.setTranStateTableOffset(half.getQueueOffset());
            header.setCommitLogOffset(RocketConnection.logPosition(half));
            header.setCommitOrRollback(flag);
            String address = RocketConnection.master(connection.instance(), queue.getBrokerName());
            RemotingCommand answer = connection
                    .instance()
                    .getMQClientAPIImpl()
                    .getRemotingClient()
                    .invokeSync(
                            address,
                            RemotingCommand.createRequestCommand(RequestCode.END_TRANSACTION, header),
                            connection.settings().timeoutMillis());
            if (answer.getCode() != ResponseCode.SUCCESS) {
                throw new MQBrokerException(answer.getCode(), answer.getRemark(), address);
            }
            return true;
        }

        @Override
        public void close() {
            synchronized (recent) {
                recent.put(id, this);
                if (recent.size() > REMEMBERED) {
                    recent.remove(recent.keySet().iterator().next());
                }
            }
            open.remove(name, this);
        }
    }
}
