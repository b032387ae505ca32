package io.pocketmq.internal.admin;

import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;

/** The latest changes that operators made, kept in the store's key-value map. */
final class History {
    static final int ENTRIES = 100;

    private static final String NAMESPACE = "@history";
    private static final int USER_CHARS = 64;
    private static final int TEXT_CHARS = 240;

    private final Store store;

    History(Store store) {
        this.store = store;
    }

    void add(String user, String command, String dropped) {
        String entry = String.join(
                "\n",
                Long.toString(store.runner().millis()),
                field(user, USER_CHARS),
                field(command, TEXT_CHARS),
                field(dropped, TEXT_CHARS));
        // It may use the room that is kept back, because the changes that matter most are made to a full store.
        store.update(WriteKind.SYSTEM, batch -> {
            SortedMap<String, String> entries = store.state().values(NAMESPACE);
            long number = entries.isEmpty() ? 1 : Long.parseLong(entries.lastKey()) + 1;
            Records.value(batch, NAMESPACE, String.format(Locale.ROOT, "%010d", number), entry);
            if (entries.size() >= ENTRIES) {
                Records.value(batch, NAMESPACE, entries.firstKey(), null);
            }
        });
        store.flush();
    }

    private static String field(String text, int most) {
        String line = text.replace("\n", "\\n");
        return line.codePointCount(0, line.length()) <= most
                ? line
                : line.substring(0, line.offsetByCodePoints(0, most - 3)) + "...";
    }

    List<Operator.Change> list() {
        return store.readDurably(() -> store.state().values(NAMESPACE)).values().stream()
                .map(entry -> entry.split("\n", -1))
                .map(fields -> new Operator.Change(
                        Instant.ofEpochMilli(Long.parseLong(fields[0])), fields[1], fields[2], fields[3]))
                .toList();
    }
}
