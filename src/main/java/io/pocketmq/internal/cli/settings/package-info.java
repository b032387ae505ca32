/** The commands for the store's settings, its accounts and its history. */
@NullMarked
package io.pocketmq.internal.cli.settings;

import org.jspecify.annotations.NullMarked;
