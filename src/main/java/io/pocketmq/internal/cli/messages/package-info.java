/** The commands that find, print, send and release messages. */
@NullMarked
package io.pocketmq.internal.cli.messages;

import org.jspecify.annotations.NullMarked;
