package io.pocketmq.filter;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.MessageContent;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Passes messages whose tag is one of a list, such as {@code "created || paid"}. Matching is exact. Immutable. */
public final class TagFilter implements MessageFilter {
    private static final int TEXT_BYTES = 64 << 10;
    private static final TagFilter ALL = new TagFilter(Set.of());

    private final Set<String> tags;

    private TagFilter(Set<String> tags) {
        this.tags = tags;
    }

    /** Returns the filter that passes every message, tagged or not. */
    public static TagFilter all() {
        return ALL;
    }

    /**
     * Parses tags separated by {@code ||}. Spacing, order, duplicates and empty terms make no difference. Null, blank
     * text or a {@code *} means every message.
     *
     * @throws IllegalArgumentException if the text names no tag, has a single {@code |}, names something that cannot be
     *     a tag, or is over 64 KiB
     */
    public static TagFilter of(@Nullable String expression) {
        if (expression == null || expression.isBlank()) {
            return ALL;
        }
        Checks.bytes("filter", Checks.utf8("filter", expression).length, TEXT_BYTES);
        Set<String> tags = new TreeSet<>();
        boolean all = false;
        for (String term : expression.split("\\|\\|", -1)) {
            String tag = term.strip();
            if (tag.contains("|")) {
                throw new IllegalArgumentException("The tag filter " + Checks.quote(expression)
                        + " has a single \"|\": separate tags with \"||\"");
            } else if (tag.equals("*")) {
                all = true;
            } else if (!tag.isEmpty()) {
                Checks.bytes("tag", Checks.utf8("tag", tag).length, Checks.TAG_BYTES);
                tags.add(Checks.tag(tag));
            }
        }
        if (!all && tags.isEmpty()) {
            throw new IllegalArgumentException(
                    "The tag filter " + Checks.quote(expression) + " names no tag: use \"*\" for all");
        }
        return all ? ALL : new TagFilter(Collections.unmodifiableSet(tags));
    }

    /** Returns the tags in sorted order; none if the filter passes everything. */
    public Set<String> tags() {
        return tags;
    }

    @Override
    public boolean matches(MessageContent message) {
        String tag = message.tag();
        return tags.isEmpty() || (tag != null && tags.contains(tag));
    }

    @Override
    public String expression() {
        return tags.isEmpty() ? "*" : String.join("||", tags);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TagFilter filter && tags.equals(filter.tags);
    }

    @Override
    public int hashCode() {
        return tags.hashCode();
    }

    @Override
    public String toString() {
        return tags.isEmpty() ? "*" : String.join(" || ", tags);
    }
}
