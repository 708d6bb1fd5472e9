// SPDX-License-Identifier: GPL-2.0
// Code of every tier, precompiled code, and a method that is replaced while it runs.
using System;
using System.Collections.Generic;
using System.Linq;

static class Busy
{
    static int Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);

    static int Words(int count)
    {
        var words = new Dictionary<string, int>();
        for (int i = 0; i < count; i++)
            words["k" + i] = i;
        return words.Keys.Where(word => word.Contains('1')).OrderBy(word => word).Count();
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (;;)
        {
            Fibonacci(22);
            Words(500);
        }
    }
}
