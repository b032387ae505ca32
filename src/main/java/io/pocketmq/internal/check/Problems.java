package io.pocketmq.internal.check;

import java.util.ArrayList;
import java.util.List;

/** The sentences of a report, up to a bound. One more then says that there were others. Not thread-safe. */
final class Problems {
    private final List<String> sentences = new ArrayList<>();
    private final int max;

    Problems(int max) {
        this.max = max;
    }

    void add(String sentence) {
        if (sentences.size() <= max) {
            sentences.add(sentences.size() < max ? sentence : "There are more problems than these.");
        }
    }

    boolean isEmpty() {
        return sentences.isEmpty();
    }

    List<String> toList() {
        return List.copyOf(sentences);
    }
}
