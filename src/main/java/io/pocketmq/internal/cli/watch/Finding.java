package io.pocketmq.internal.cli.watch;

import java.util.List;

/**
 * One thing that doctor has found, and what to do about it.
 *
 * @param kind a stable word for scripts
 * @param isFault whether it needs somebody's attention, and so fails {@code --check}
 * @param commands mqadmin's commands that help, without the store's directory
 */
record Finding(String kind, boolean isFault, String problem, String advice, List<String> commands) {
    static Finding fault(String kind, String problem, String advice, String... commands) {
        return new Finding(kind, true, problem, advice, List.of(commands));
    }

    static Finding note(String kind, String problem, String advice, String... commands) {
        return new Finding(kind, false, problem, advice, List.of(commands));
    }
}
