/** What mqadmin reads from people and prints for them: text, times, JSON and the terminal. It knows nothing of a store. */
@NullMarked
package io.pocketmq.internal.cli.text;

import org.jspecify.annotations.NullMarked;
