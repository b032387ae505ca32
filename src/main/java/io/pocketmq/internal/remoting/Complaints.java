package io.pocketmq.internal.remoting;

import io.pocketmq.internal.run.LazyLogger;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Logs each distinct warning once, since a refused client asks again every second. It remembers a bounded number. Thread-safe. */
public final class Complaints {
    private static final int REMEMBERED = 256;

    private final LazyLogger log;
    private final Set<String> made = ConcurrentHashMap.newKeySet();

    public Complaints(LazyLogger log) {
        this.log = log;
    }

    public void warn(String text) {
        warn(text, text);
    }

    /** Logs a warning, unless one of the same kind has been logged. */
    public void warn(String kind, String text) {
        if (made.size() >= REMEMBERED) {
            made.clear();
        }
        if (made.add(kind)) {
            log.warn("{}", text);
        }
    }
}
