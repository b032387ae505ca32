package io.pocketmq.internal.state;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.producer.TransactionState;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The undecided transactions, and the latest decisions, so that repeating one is harmless. Guarded by the append lock. */
public final class Transactions {
    private static final int REMEMBERED = 1024;

    /** Names a transaction. */
    public record Name(String group, String id) {
        void encode(Encoder out) {
            out.putText(group).putText(id);
        }

        static Name decode(Decoder in) {
            Name name = new Name(Checks.name("group", in.getText()), in.getText());
            Checks.between("length of the transaction id", name.id().length(), 1, Integer.MAX_VALUE);
            return name;
        }

        @Override
        public String toString() {
            return Checks.quote(id) + " of group " + group;
        }
    }

    /** A prepared transaction. It outlives its decision for whoever still holds it. */
    public static final class Entry {
        public final Name name;
        public final long preparedAt;

        /** The ids of its held messages. One whose topic is deleted is no longer held. */
        public final List<Long> ids;

        private volatile TransactionState decision = TransactionState.UNKNOWN;

        Entry(Name name, long preparedAt, List<Long> ids) {
            this.name = name;
            this.preparedAt = preparedAt;
            this.ids = List.copyOf(ids);
        }

        public TransactionState decision() {
            return decision;
        }
    }

    private final Map<Name, Entry> pending = new LinkedHashMap<>();
    private final Map<Name, Boolean> committed = new LinkedHashMap<>();

    /** The messages prepared earlier in the batch that is being applied. */
    private final List<Long> preparing = new ArrayList<>();

    public @Nullable Entry find(Name name) {
        return pending.get(name);
    }

    /** Returns the undecided transactions, oldest first. */
    public List<Entry> pending() {
        return List.copyOf(pending.values());
    }

    /** Returns how a transaction that is no longer pending was decided, or {@code UNKNOWN} if that is forgotten. */
    public TransactionState decisionOf(Name name) {
        Boolean commit = committed.get(name);
        return commit == null ? TransactionState.UNKNOWN : commit ? TransactionState.COMMIT : TransactionState.ROLLBACK;
    }

    void addMessage(long id) {
        preparing.add(id);
    }

    /** Drops the messages of a batch that ended without naming their transaction. */
    void forgetUnnamed() {
        preparing.clear();
    }

    void prepare(Name name, long time) {
        committed.remove(name);
        pending.put(name, new Entry(name, time, preparing));
        preparing.clear();
    }

    void decide(Name name, boolean commit) {
        Entry entry = pending.remove(name);
        if (entry != null) {
            entry.decision = commit ? TransactionState.COMMIT : TransactionState.ROLLBACK;
        }
        committed.put(name, commit);
        if (committed.size() > REMEMBERED) {
            committed.remove(committed.keySet().iterator().next());
        }
    }

    void encode(Encoder out) {
        out.putInt(pending.size());
        for (Entry entry : pending.values()) {
            entry.name.encode(out);
            out.putLong(entry.preparedAt).putInt(entry.ids.size());
            entry.ids.forEach(out::putLong);
        }
        out.putInt(committed.size());
        committed.forEach((name, commit) -> {
            name.encode(out);
            out.putBoolean(commit);
        });
    }

    void decode(Decoder in) {
        for (int count = in.getCount(); count > 0; count--) {
            Name name = Name.decode(in);
            long time = in.getLong();
            for (int ids = in.getCount(); ids > 0; ids--) {
                addMessage(in.getLong());
            }
            prepare(name, time);
        }
        for (int count = in.getCount(); count > 0; count--) {
            decide(Name.decode(in), in.getBoolean());
        }
    }
}
